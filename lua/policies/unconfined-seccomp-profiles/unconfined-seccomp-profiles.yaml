apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unconfined-seccomp-profiles
spec:
  description: |
    A Pod or container turns seccomp off, which the baseline Pod Security Standard forbids.

    It cannot see what a Localhost profile allows. A container without any profile is left to missing-seccomp-profiles.
  remediation: >-
    Set seccompProfile.type to RuntimeDefault or Localhost.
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
        local pods = require("moonsieve.pods")
        local standard = require("moonsieve.podsecurity")

        local POD_ANNOTATION = "seccomp.security.alpha.kubernetes.io/pod"
        local CONTAINER_ANNOTATION = "container.seccomp.security.alpha.kubernetes.io/"

        local function findForbiddenType(profile)
          return profile and profile.type ~= "RuntimeDefault" and profile.type ~= "Localhost" and (profile.type or "?")
        end

        local function findForbiddenAnnotation(value)
          return value and value ~= "runtime/default" and value ~= "docker/default" and not value:find("^localhost/") and value
        end

        function evaluate(obj)
          return standard.judge(obj, function(pod, report, minor)
            for _, part in ipairs({pod, unpack(pod.containers)}) do
              -- Before 1.19, the profile was an annotation.
              local profile
              if minor < 19 then
                local key = part == pod and POD_ANNOTATION or CONTAINER_ANNOTATION .. part.name
                profile = findForbiddenAnnotation(ms.get(pods.metadata(obj), {"annotations", key}))
              else
                profile = findForbiddenType(part.context.seccompProfile)
              end
              if profile then
                report("%s has the seccomp profile %s", part.name, profile)
              end
            end
          end)
        end
