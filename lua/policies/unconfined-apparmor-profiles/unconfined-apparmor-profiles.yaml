apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unconfined-apparmor-profiles
spec:
  description: |
    A Pod or container turns AppArmor off, in a field or an annotation, which the baseline Pod Security Standard forbids.

    It cannot see what a Localhost profile allows, or whether the node has AppArmor.
  remediation: >-
    Set appArmorProfile.type to RuntimeDefault or Localhost, and remove the annotation.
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
        local pods = require("moonsieve.pods")
        local standard = require("moonsieve.podsecurity")

        function evaluate(obj)
          return standard.judge(obj, function(pod, report)
            for _, part in ipairs({pod, unpack(pod.containers)}) do
              local profile = part.context.appArmorProfile
              if profile and profile.type ~= "RuntimeDefault" and profile.type ~= "Localhost" then
                report("%s has the AppArmor profile %s", part.name, profile.type or "?")
              end
            end
            for key, value in pairs(pods.metadata(obj).annotations or {}) do
              local name = key:match("^container%.apparmor%.security%.beta%.kubernetes%.io/(.*)$")
              if name and value ~= "" and value ~= "runtime/default" and not tostring(value):find("^localhost/") then
                report("an annotation gives %s the AppArmor profile %s", name, tostring(value))
              end
            end
          end)
        end
