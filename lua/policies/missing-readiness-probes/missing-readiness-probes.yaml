apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-readiness-probes
spec:
  description: |
    The Pod or workload has a container without a readiness probe, so it counts as ready as soon as it starts.

    It cannot see whether a container serves anything, or whether a probe tests the right thing. It leaves out init
    containers, and Pods that run to completion.
  remediation: >-
    Add a readinessProbe that passes only when the container can do its work.
  severity: medium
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
            if not container.readinessProbe then
              table.insert(problems, (container.name or "unnamed") .. " has no readiness probe")
            end
          end
          return pods.report(problems)
        end
