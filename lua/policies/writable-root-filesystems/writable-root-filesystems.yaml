apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: writable-root-filesystems
spec:
  description: |
    A container can write to its root filesystem.

    It cannot see whether the program needs to. Windows Pods are left out, because they cannot set it.
  remediation: >-
    Set securityContext.readOnlyRootFilesystem to true, and mount an emptyDir where the program writes.
  severity: low
  category: security
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local security = require("moonsieve.security")

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            for _, container in ipairs(pod.containers) do
              if not pod.isWindows and not container.context.readOnlyRootFilesystem then
                report("%s has a writable root filesystem", container.name)
              end
            end
          end)
        end
