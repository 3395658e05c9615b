apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-limits
spec:
  description: |
    The Pod or workload has a container or an init container without a CPU or memory limit.

    It cannot see the limits that a LimitRange or a webhook will add to a workload's Pods. A limit on the whole Pod
    counts for all of its containers, and a limit of 0 is none. It leaves out finished Pods and a Deployment's old
    ReplicaSets.
  remediation: >-
    Set resources.limits on each container, or give the namespace a LimitRange with defaults.
  severity: low
  category: reliability
  parameters:
    # Each container needs a limit for every one of these.
    resources: [cpu, memory]
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local resources = require("moonsieve.resources")

        function evaluate(object)
          return resources.reportMissing(object, "limit", function(holder, resource)
            return (resources.findAmount(holder, "limits", resource) or 0) > 0
          end)
        end
