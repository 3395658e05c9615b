apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: default-capabilities
spec:
  description: |
    A container keeps capabilities that the runtime grants by default, and that it did not ask for.

    It cannot see a runtime that is set to grant fewer than the 14 that containerd does. Windows Pods have no capabilities.
  remediation: >-
    Set securityContext.capabilities.drop to [ALL], and add back the ones that the program needs.
  severity: low
  category: security
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local security = require("moonsieve.security")

        local GRANTED = {
          "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
          "NET_BIND_SERVICE", "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
        }

        -- Runtimes take a name in any letter case, and some also take the prefix CAP_.
        local function collectNames(list)
          local names = {}
          for _, capability in ipairs(list or {}) do
            names[capability:upper():gsub("^CAP_", "")] = true
          end
          return names
        end

        local function listKept(capabilities)
          local dropped, added, kept = collectNames(capabilities.drop), collectNames(capabilities.add), {}
          for _, name in ipairs(GRANTED) do
            if not (dropped.ALL or dropped[name] or added[name]) then
              table.insert(kept, name)
            end
          end
          return kept
        end

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            for _, container in ipairs(pod.isWindows and {} or pod.containers) do
              local kept = listKept(container.context.capabilities or {})
              if #kept == #GRANTED then
                report("%s drops no default capability", container.name)
              elseif #kept > 0 then
                report("%s keeps %s", container.name, table.concat(kept, ", "))
              end
            end
          end)
        end
