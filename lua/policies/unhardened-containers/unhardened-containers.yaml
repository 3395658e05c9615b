apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unhardened-containers
spec:
  description: |
    A container uses none of seccomp, AppArmor, SELinux and dropped capabilities.

    It cannot see the profiles that a node applies by default, or how strict a profile is. Windows Pods are left out.
  remediation: >-
    Set seccompProfile.type to RuntimeDefault in the Pod's securityContext, and drop ALL capabilities in each container.
  severity: medium
  category: security
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local pods = require("moonsieve.pods")
        local security = require("moonsieve.security")

        local APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"

        local function isConfining(profile)
          return profile.type == "RuntimeDefault" or profile.type == "Localhost"
        end

        local function hasSELinuxLabel(options)
          return next(options) ~= nil and options.type ~= "spc_t" and options.type ~= "unconfined_t"
        end

        local function dropsCapabilities(capabilities)
          local addsAll = ms.any(capabilities.add, function(name) return name:upper() == "ALL" end)
          return #(capabilities.drop or {}) > 0 and not addsAll
        end

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            for _, container in ipairs(pod.isWindows and {} or pod.containers) do
              -- A container's setting replaces the Pod's.
              local function readSetting(field)
                return container.context[field] or pod.context[field] or {}
              end
              local annotation = ms.get(pods.metadata(obj), {"annotations", APPARMOR_ANNOTATION .. container.name}, "")
              local isHardened = isConfining(readSetting("seccompProfile"))
                or isConfining(readSetting("appArmorProfile"))
                or (annotation ~= "" and annotation ~= "unconfined")
                or hasSELinuxLabel(readSetting("seLinuxOptions"))
                or dropsCapabilities(container.context.capabilities or {})
              if not isHardened then
                report("%s has no hardening", container.name)
              end
            end
          end)
        end
