# Pods with a container or an init container that keeps crashing. A container shows CrashLoopBackOff only between
# attempts, so one that is not ready, has restarted 3 times and last failed within 10 minutes counts too.
#
# It cannot see a loop while the container is briefly ready. Ephemeral containers never restart, and are left out.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: crash-looping-pods
spec:
  resourceSelectors:
    - version: v1
      kind: Pod
      evaluate: |
        local ms = require("moonsieve")

        local RESTARTS = 3
        local RECENT = ms.duration("10m")

        local function isLooping(container)
          if ms.get(container, "state.waiting.reason") == "CrashLoopBackOff" then
            return true
          end
          if container.ready or (container.restartCount or 0) < RESTARTS then
            return false
          end
          local exit = ms.get(container, "state.terminated") or ms.get(container, "lastState.terminated")
          return exit ~= nil and exit.exitCode ~= 0 and (ms.age(exit.finishedAt) or 0) < RECENT
        end

        function evaluate(pod)
          local phase = ms.get(pod, "status.phase")
          if phase == "Succeeded" or phase == "Failed" then
            return {matching = false}
          end
          local names = {}
          for _, field in ipairs({"initContainerStatuses", "containerStatuses"}) do
            for _, container in ipairs(ms.get(pod, {"status", field}, {})) do
              if isLooping(container) then
                table.insert(names, container.name)
              end
            end
          end
          return {matching = #names > 0, message = "crashing: " .. table.concat(names, ", ")}
        end
