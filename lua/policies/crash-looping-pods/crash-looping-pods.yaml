apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: crash-looping-pods
spec:
  description: |
    The Pod has a container or an init container that keeps crashing.

    It cannot see a loop while the container is briefly ready. Ephemeral containers never restart, and are left out.
  remediation: >-
    Read the last crash with `kubectl logs --previous`, and correct the program, its configuration or its liveness
    probe.
  severity: high
  category: health
  parameters:
    # A container shows CrashLoopBackOff only between attempts, so an unready one with this many restarts counts too.
    restarts: 3
    # Such a container must have last failed this recently.
    crashedWithin: 10m
  resourceSelectors:
    - version: v1
      kind: Pod
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local restarts = parameters.readCount("restarts", 0)
        local crashedWithin = parameters.readDuration("crashedWithin")

        local function isLooping(container)
          if ms.get(container, "state.waiting.reason") == "CrashLoopBackOff" then
            return true
          end
          if container.ready or (container.restartCount or 0) < restarts then
            return false
          end
          local exit = ms.get(container, "state.terminated") or ms.get(container, "lastState.terminated")
          return exit ~= nil and exit.exitCode ~= 0 and (ms.age(exit.finishedAt) or 0) < crashedWithin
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
