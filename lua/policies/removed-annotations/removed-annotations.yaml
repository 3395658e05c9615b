apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: removed-annotations
spec:
  description: |
    The Pod or workload relies on an annotation that the target release ignores.

    It cannot see the annotations of other kinds or of add-ons. It leaves out an annotation whose replacement is set
    too.
  remediation: >-
    Set the field that the message names, and remove the annotation.
  severity: medium
  category: upgrade
  parameters:
    # The release to prepare for, such as "1.35". By default it is the one after the cluster's, or in files the newest known.
    target: ""
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: &evaluate |
        local ms = require("moonsieve")
        local origin = require("moonsieve.origin")
        local pods = require("moonsieve.pods")
        local target = require("moonsieve.target")

        local SECCOMP = "securityContext.seccompProfile"

        -- Returns the minor version that ignores the annotation, the field that replaces it, and what holds that field.
        local function findRemoval(object, key)
          if key == "scheduler.alpha.kubernetes.io/critical-pod" then
            return 16, "priorityClassName", ms.podSpec(object)
          elseif key == "seccomp.security.alpha.kubernetes.io/pod" then
            return 27, SECCOMP, ms.podSpec(object)
          end
          local name = key:match("^container%.seccomp%.security%.alpha%.kubernetes%.io/(.+)")
          for _, container in ipairs(name and ms.containers(object) or {}) do
            if container.name == name then
              return 27, SECCOMP, container
            end
          end
          return nil
        end

        function evaluate(object)
          local minor, problems = target.findMinor(), {}
          -- A cluster that serves a workload in the group `extensions` serves it in `apps` too.
          local isCopy = object.apiVersion == "extensions/v1beta1" and origin.isLive(object)
          for key in pairs(not isCopy and not pods.isRetired(object) and pods.metadata(object).annotations or {}) do
            local removed, field, holder = findRemoval(object, key)
            if removed and removed <= minor and not ms.get(holder, field) then
              table.insert(problems, key .. " is ignored from 1." .. removed .. ": set " .. field)
            end
          end
          return pods.report(problems)
        end
    - {group: extensions, version: v1beta1, kind: DaemonSet, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: Deployment, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: ReplicaSet, optional: true, evaluate: *evaluate}
