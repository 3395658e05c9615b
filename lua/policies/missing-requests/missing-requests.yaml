apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-requests
spec:
  description: |
    The Pod or workload has a container or an init container without a CPU or memory request.

    It cannot see the requests that a LimitRange or a webhook will add to a workload's Pods. A request for the whole Pod
    counts for all of its containers, and so does a limit where no request is given, because Kubernetes copies it. It
    leaves out finished Pods and a Deployment's old ReplicaSets.
  remediation: >-
    Set resources.requests to what each container ordinarily uses, so that the scheduler reserves room for it.
  severity: medium
  category: reliability
  parameters:
    # Each container needs a request for every one of these.
    resources: [cpu, memory]
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local resources = require("moonsieve.resources")

        function evaluate(object)
          return resources.reportMissing(object, "request", function(holder, resource)
            local request = resources.findAmount(holder, "requests", resource)
            return (request or resources.findAmount(holder, "limits", resource) or 0) > 0
          end)
        end
