apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-seccomp-profiles
spec:
  description: |
    A container has no seccomp profile, of its own or from its Pod, which the restricted Pod Security Standard forbids.

    It cannot see a kubelet that applies a profile by default. The profile Unconfined is left to
    unconfined-seccomp-profiles.
  remediation: >-
    Set seccompProfile.type to RuntimeDefault in the Pod's securityContext.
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
            if minor < 19 or (minor >= 25 and pod.isWindows) or pod.context.seccompProfile then
              return
            end
            for _, container in ipairs(pod.containers) do
              if not container.context.seccompProfile then
                report("%s has no seccomp profile", container.name)
              end
            end
          end)
        end
