apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: privileged-containers
spec:
  description: |
    A container is privileged, which the baseline Pod Security Standard forbids.

    It does not see a container that gets as much from added capabilities or from host paths.
  remediation: >-
    Remove securityContext.privileged, and add only the capabilities that the container needs.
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
            for _, container in ipairs(pod.containers) do
              if container.context.privileged then
                report("%s is privileged", container.name)
              end
            end
          end)
        end
