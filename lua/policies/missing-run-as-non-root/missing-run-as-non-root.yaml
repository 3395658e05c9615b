apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-run-as-non-root
spec:
  description: |
    A container is not bound by runAsNonRoot, as the restricted Pod Security Standard requires.

    It cannot see the image's user. Like Kubernetes, it matches even if runAsUser is not 0.
  remediation: >-
    Set runAsNonRoot to true in the Pod's securityContext, and do not set it to false on a container.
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
            if minor >= 35 and pod.spec.hostUsers == false then
              return
            end
            for _, part in ipairs({pod, unpack(pod.containers)}) do
              if part.context.runAsNonRoot == false then
                report("%s sets runAsNonRoot to false", part.name)
              elseif part ~= pod and part.context.runAsNonRoot == nil and pod.context.runAsNonRoot == nil then
                report("%s does not set runAsNonRoot", part.name)
              end
            end
          end)
        end
