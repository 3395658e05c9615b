apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unrestricted-capabilities
spec:
  description: |
    A container does not drop ALL capabilities, or adds back a default one other than NET_BIND_SERVICE, which the restricted
    Pod Security Standard forbids.

    It does not see the capabilities that the baseline forbids too, which added-capabilities reports. Like Kubernetes, it
    takes only ALL in capitals.
  remediation: >-
    Set securityContext.capabilities.drop to [ALL], and add nothing but NET_BIND_SERVICE.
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
        local ms = require("moonsieve")
        local standard = require("moonsieve.podsecurity")

        -- These may be added at the baseline level, and not at the restricted one.
        local ONLY_IN_BASELINE = {
          "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL",
          "MKNOD", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
        }

        function evaluate(obj)
          return standard.judge(obj, function(pod, report, minor)
            if minor < 22 or (minor >= 25 and pod.isWindows) then
              return
            end
            for _, container in ipairs(pod.containers) do
              local capabilities = container.context.capabilities or {}
              if not ms.contains(capabilities.drop, "ALL") then
                report("%s does not drop ALL", container.name)
              end
              for _, capability in ipairs(capabilities.add or {}) do
                if ms.contains(ONLY_IN_BASELINE, capability) then
                  report("%s adds %s", container.name, capability)
                end
              end
            end
          end)
        end
