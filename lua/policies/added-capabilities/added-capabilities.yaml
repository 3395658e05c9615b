apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: added-capabilities
spec:
  description: |
    A container adds NET_RAW or a capability beyond the default set, which the baseline Pod Security Standard forbids.

    It does not see the capabilities that a container has from the runtime, or by being privileged. Like Kubernetes, it
    allows only the exact names, so chown and CAP_CHOWN match.
  remediation: >-
    Remove the capability from securityContext.capabilities.add.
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
        local ms = require("moonsieve")
        local standard = require("moonsieve.podsecurity")

        local ALLOWED = {
          "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
          "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
        }

        function evaluate(obj)
          return standard.judge(obj, function(pod, report)
            for _, container in ipairs(pod.containers) do
              for _, capability in ipairs(ms.get(container.context, "capabilities.add", {})) do
                if not ms.contains(ALLOWED, capability) then
                  report("%s adds %s", container.name, capability)
                end
              end
            end
          end)
        end
