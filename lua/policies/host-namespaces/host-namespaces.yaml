apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: host-namespaces
spec:
  description: |
    A Pod shares its node's network, process or IPC namespace, which the baseline Pod Security Standard forbids.

    It cannot see whether the Pod needs that, as network and monitoring agents do.
  remediation: >-
    Remove hostNetwork, hostPID and hostIPC.
  severity: high
  category: security
  parameters:
    # The version of the standard, such as "1.34" or "latest". Empty means the cluster's version, and the latest in files.
    version: ""
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local standard = require("moonsieve.podsecurity")

        function evaluate(obj)
          return standard.judge(obj, function(pod, report)
            for _, field in ipairs({"hostNetwork", "hostPID", "hostIPC"}) do
              if pod.spec[field] then
                report("%s is true", field)
              end
            end
          end)
        end
