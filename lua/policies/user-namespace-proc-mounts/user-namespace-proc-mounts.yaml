apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: user-namespace-proc-mounts
spec:
  description: |
    A container in a user namespace unmasks /proc, which from 1.35 only the restricted Pod Security Standard forbids.

    It does not see the cases that the baseline forbids too, which unmasked-proc-mounts reports.
  remediation: >-
    Remove securityContext.procMount.
  severity: low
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
            if minor < 35 or pod.spec.hostUsers ~= false then
              return
            end
            for _, container in ipairs(pod.containers) do
              if (container.context.procMount or "Default") ~= "Default" then
                report("%s has procMount %s", container.name, container.context.procMount)
              end
            end
          end)
        end
