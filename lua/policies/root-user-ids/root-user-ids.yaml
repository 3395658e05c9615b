apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: root-user-ids
spec:
  description: |
    A Pod or container sets runAsUser to 0, which the restricted Pod Security Standard forbids.

    It cannot see an image whose own user is root.
  remediation: >-
    Set runAsUser to another user, or remove it.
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
            if minor < 23 or (minor >= 35 and pod.spec.hostUsers == false) then
              return
            end
            for _, part in ipairs({pod, unpack(pod.containers)}) do
              if part.context.runAsUser == 0 then
                report("%s sets runAsUser to 0", part.name)
              end
            end
          end)
        end
