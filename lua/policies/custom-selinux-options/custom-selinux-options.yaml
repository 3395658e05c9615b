apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: custom-selinux-options
spec:
  description: |
    A Pod or container sets an SELinux user, a role, or a type that is not for containers, which the baseline Pod Security
    Standard forbids.

    It cannot see the node's SELinux policy, and does not judge the level.
  remediation: >-
    Remove user and role from seLinuxOptions, and leave type out or set it to container_t.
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

        -- The minor version that first allowed each type.
        local TYPE_ALLOWED_SINCE = {[""] = 0, container_t = 0, container_init_t = 0, container_kvm_t = 0, container_engine_t = 31}

        function evaluate(obj)
          return standard.judge(obj, function(pod, report, minor)
            for _, part in ipairs({pod, unpack(pod.containers)}) do
              local options = part.context.seLinuxOptions or {}
              local since = TYPE_ALLOWED_SINCE[options.type or ""]
              if not since or minor < since then
                report("%s has the SELinux type %s", part.name, options.type)
              end
              for _, field in ipairs({"user", "role"}) do
                if (options[field] or "") ~= "" then
                  report("%s has the SELinux %s %s", part.name, field, options[field])
                end
              end
            end
          end)
        end
