apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: default-service-accounts
spec:
  description: |
    A Pod runs as its namespace's default ServiceAccount, and so shares any right that is given to it.

    It does not see what that ServiceAccount may do. A Pod that itself turns the token off is left out.
  remediation: >-
    Give the workload a ServiceAccount of its own, or set automountServiceAccountToken to false in its Pod.
  severity: low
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
            -- A static Pod has no ServiceAccount.
            local isStatic = ms.get(obj, {"metadata", "annotations", "kubernetes.io/config.mirror"}) ~= nil
            local name = pod.spec.serviceAccountName or pod.spec.serviceAccount or ""
            if (name == "" or name == "default") and not isStatic and pod.spec.automountServiceAccountToken ~= false then
              report("runs as the default ServiceAccount")
            end
          end)
        end
