apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: root-containers
spec:
  description: |
    A container runs as root, or nothing keeps it from doing so.

    It cannot see the image's user. It leaves out Windows Pods, and Pods in a user namespace, whose root is not the node's.
  remediation: >-
    Set runAsNonRoot to true in the Pod's securityContext, and runAsUser too if the image's user is root.
  severity: medium
  category: security
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local security = require("moonsieve.security")

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            if pod.isWindows or pod.spec.hostUsers == false then
              return
            end
            for _, container in ipairs(pod.containers) do
              local user = container.context.runAsUser or pod.context.runAsUser
              local mustBeNonRoot = ms.get(container.context, "runAsNonRoot", pod.context.runAsNonRoot)
              if user == 0 then
                report("%s has the user 0", container.name)
              elseif not user and not mustBeNonRoot then
                report("%s may run as root", container.name)
              end
            end
          end)
        end
