apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: dangerous-capabilities
spec:
  description: |
    A container adds a capability that reaches the kernel, other processes or the network set-up.

    It does not see a privileged container, which has them all and which privileged-pods reports.
  remediation: >-
    Remove the capability from securityContext.capabilities.add.
  severity: high
  category: security
  parameters:
    # The capabilities to report, in capitals and without CAP_. ALL is always reported.
    capabilities:
      [BPF, DAC_READ_SEARCH, MAC_ADMIN, MAC_OVERRIDE, NET_ADMIN, PERFMON,
       SYS_ADMIN, SYS_BOOT, SYS_MODULE, SYS_PTRACE, SYS_RAWIO, SYS_TIME]
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")
        local security = require("moonsieve.security")

        local KNOWN = [[
          ALL AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN DAC_OVERRIDE
          DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN
          NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT
          SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM
        ]]

        local function isCapability(name)
          return name:find("^[%u_]+$") and KNOWN:find(" " .. name .. "%s")
        end

        local capabilities = parameters.readList("capabilities", "Linux capabilities in capitals and without CAP_", isCapability)

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            for _, container in ipairs(pod.containers) do
              for _, capability in ipairs(ms.get(container.context, "capabilities.add", {})) do
                -- Runtimes take a name in any letter case, and some also take the prefix CAP_.
                local name = capability:upper():gsub("^CAP_", "")
                if name == "ALL" or ms.contains(capabilities, name) then
                  report("%s adds %s", container.name, name)
                end
              end
            end
          end)
        end
