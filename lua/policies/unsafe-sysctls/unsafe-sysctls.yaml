apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unsafe-sysctls
spec:
  description: |
    A Pod sets a sysctl outside the safe set, which the baseline Pod Security Standard forbids.

    It cannot see a sysctl that a privileged container writes itself, or one that became safe after 1.37.
  remediation: >-
    Remove it from securityContext.sysctls, or set it on the node.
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

        -- The minor version that first allowed each sysctl.
        local SAFE_SINCE = {
          ["kernel.shm_rmid_forced"] = 0,
          ["net.ipv4.ip_local_port_range"] = 0,
          ["net.ipv4.ip_unprivileged_port_start"] = 0,
          ["net.ipv4.ping_group_range"] = 0,
          ["net.ipv4.tcp_syncookies"] = 0,
          ["net.ipv4.ip_local_reserved_ports"] = 27,
          ["net.ipv4.tcp_fin_timeout"] = 29,
          ["net.ipv4.tcp_keepalive_intvl"] = 29,
          ["net.ipv4.tcp_keepalive_probes"] = 29,
          ["net.ipv4.tcp_keepalive_time"] = 29,
          ["net.ipv4.tcp_rmem"] = 32,
          ["net.ipv4.tcp_wmem"] = 32,
          ["net.ipv4.tcp_notsent_lowat"] = 37,
          ["net.ipv4.tcp_slow_start_after_idle"] = 37,
        }

        function evaluate(obj)
          return standard.judge(obj, function(pod, report, minor)
            for _, sysctl in ipairs(pod.context.sysctls or {}) do
              local since = SAFE_SINCE[sysctl.name or ""]
              if not since then
                report("%s is not a safe sysctl", sysctl.name or "?")
              elseif minor < since then
                report("%s is safe only from 1.%d", sysctl.name, since)
              end
            end
          end)
        end
