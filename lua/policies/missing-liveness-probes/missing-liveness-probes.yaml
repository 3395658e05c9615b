apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-liveness-probes
spec:
  description: |
    The Pod or workload has a container without a liveness probe, so it is not restarted if it hangs.

    It cannot see whether a program exits by itself when it is stuck, and so needs no probe. It leaves out init
    containers, and Pods that run to completion.
  remediation: >-
    Add a livenessProbe that fails only when a restart would help.
  severity: low
  category: reliability
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")
        local lifetime = require("moonsieve.lifetime")
        local pods = require("moonsieve.pods")

        function evaluate(object)
          local problems = {}
          for _, container in ipairs(lifetime.runsForever(object) and ms.get(ms.podSpec(object), "containers") or {}) do
            if not container.livenessProbe then
              table.insert(problems, (container.name or "unnamed") .. " has no liveness probe")
            end
          end
          return pods.report(problems)
        end
