apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unmasked-proc-mounts
spec:
  description: |
    A container unmasks /proc, which the baseline Pod Security Standard forbids, from 1.35 only outside a user namespace.

    It does not see a privileged container, whose /proc is unmasked too.
  remediation: >-
    Remove securityContext.procMount.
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
          return standard.judge(obj, function(pod, report, minor)
            if minor >= 35 and pod.spec.hostUsers == false then
              return
            end
            for _, container in ipairs(pod.containers) do
              if (container.context.procMount or "Default") ~= "Default" then
                report("%s has procMount %s", container.name, container.context.procMount)
              end
            end
          end)
        end
