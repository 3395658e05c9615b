apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: host-process-containers
spec:
  description: |
    A Windows Pod or container runs as a process of its node, which the baseline Pod Security Standard forbids.

    It cannot see what the account in runAsUserName may do on the node.
  remediation: >-
    Remove securityContext.windowsOptions.hostProcess.
  severity: critical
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
            for _, part in ipairs({pod, unpack(pod.containers)}) do
              if part.context.windowsOptions and part.context.windowsOptions.hostProcess then
                report("%s sets hostProcess", part.name)
              end
            end
          end)
        end
