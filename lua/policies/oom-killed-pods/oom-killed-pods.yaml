apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: oom-killed-pods
spec:
  description: |
    The Pod has a container that was recently killed for running out of memory.

    It cannot see a kill before a container's last restart, or that of a child process which the container survived.
  remediation: >-
    Raise the container's memory limit and request, or make the program use less.
  severity: high
  category: health
  parameters:
    # A kill counts for this long.
    killedWithin: 1h
  resourceSelectors:
    - kind: Pod
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local killedWithin = parameters.readDuration("killedWithin")

        local function isRecentKill(container, state)
          local exit = ms.get(container, {state, "terminated"}, {})
          return exit.reason == "OOMKilled" and (ms.age(exit.finishedAt) or 0) < killedWithin
        end

        function evaluate(pod)
          local names = {}
          for _, field in ipairs({"initContainerStatuses", "containerStatuses"}) do
            for _, container in ipairs(ms.get(pod, {"status", field}, {})) do
              if isRecentKill(container, "state") or isRecentKill(container, "lastState") then
                table.insert(names, container.name)
              end
            end
          end
          return {matching = #names > 0, message = "out of memory: " .. table.concat(names, ", ")}
        end
