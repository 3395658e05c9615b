apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: pending-pods
spec:
  description: |
    The Pod is still Pending long after it was created.

    It cannot see whether a start is only slow, as with a long init container. Pods behind a scheduling gate wait on
    purpose, and are left out.
  remediation: >-
    Read the Pod's events with `kubectl describe`, and supply what it waits for, such as room on a Node, a volume or an
    image.
  severity: medium
  category: health
  parameters:
    # A Pod may be Pending for this long.
    pendingFor: 15m
  resourceSelectors:
    - version: v1
      kind: Pod
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local pendingFor = parameters.readDuration("pendingFor")

        local function findReason(pod)
          if ms.hasCondition(pod, "PodScheduled", "False") then
            return ms.condition(pod, "PodScheduled").reason or "not scheduled"
          end
          for _, field in ipairs({"initContainerStatuses", "containerStatuses"}) do
            for _, container in ipairs(pod.status[field] or {}) do
              local reason = ms.get(container, "state.waiting.reason")
              if reason and reason ~= "PodInitializing" then
                return container.name .. ": " .. reason
              end
            end
          end
          return "not started"
        end

        function evaluate(pod)
          local isGated = #ms.get(pod, "spec.schedulingGates", {}) > 0
          if ms.get(pod, "status.phase") ~= "Pending" or isGated or (ms.age(pod) or 0) < pendingFor then
            return {matching = false}
          end
          return {matching = true, message = findReason(pod)}
        end
