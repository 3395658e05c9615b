apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: image-pull-failures
spec:
  description: |
    The Pod has a container whose image cannot be pulled.

    It cannot see a pull that is only slow, or whether the next attempt will succeed.
  remediation: >-
    Check the image's name and tag, the Pod's imagePullSecrets, and that the Node can reach the registry.
  severity: high
  category: health
  resourceSelectors:
    - kind: Pod
      evaluate: |
        local ms = require("moonsieve")

        -- A kubelet alternates between the first two, so the message has neither and stays the same.
        local REASONS = {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable"}

        function evaluate(pod)
          local phase, problems = ms.get(pod, "status.phase"), {}
          if phase == "Succeeded" or phase == "Failed" then
            return {matching = false}
          end
          for _, field in ipairs({"initContainerStatuses", "containerStatuses"}) do
            for _, container in ipairs(ms.get(pod, {"status", field}, {})) do
              if ms.contains(REASONS, ms.get(container, "state.waiting.reason")) then
                table.insert(problems, container.name .. " cannot pull " .. (container.image or "its image"))
              end
            end
          end
          return {matching = #problems > 0, message = table.concat(problems, "; ")}
        end
