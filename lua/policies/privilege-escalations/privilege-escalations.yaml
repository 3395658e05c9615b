apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: privilege-escalations
spec:
  description: |
    A container does not set allowPrivilegeEscalation to false, as the restricted Pod Security Standard requires.

    It cannot see whether the image has a setuid program that would gain from it.
  remediation: >-
    Set securityContext.allowPrivilegeEscalation to false on every container.
  severity: medium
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
            if minor < 8 or (minor >= 25 and pod.isWindows) then
              return
            end
            for _, container in ipairs(pod.containers) do
              if container.context.allowPrivilegeEscalation ~= false then
                report("%s allows privilege escalation", container.name)
              end
            end
          end)
        end
