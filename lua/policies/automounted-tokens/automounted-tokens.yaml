apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: automounted-tokens
spec:
  description: |
    A Pod is given its ServiceAccount's API token automatically.

    It cannot see whether the Pod calls the API, as operators must, or a token that the Pod projects itself.
  remediation: >-
    Set automountServiceAccountToken to false on the ServiceAccount or the Pod, unless the Pod calls the Kubernetes API.
  severity: low
  category: security
  lookups:
    serviceAccounts: {version: v1, kind: ServiceAccount}
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local security = require("moonsieve.security")

        local function readAccountName(spec)
          local name = spec.serviceAccountName or spec.serviceAccount or ""
          return name == "" and "default" or name
        end

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            -- A static Pod has no ServiceAccount.
            local isStatic = ms.get(obj, {"metadata", "annotations", "kubernetes.io/config.mirror"}) ~= nil
            if isStatic or pod.spec.automountServiceAccountToken == false then
              return
            end
            local name = readAccountName(pod.spec)
            local accounts = ms.lookup("serviceAccounts", {namespace = ms.get(obj, "metadata.namespace"), name = name})
            local accountMounts = #accounts == 0
              or ms.any(accounts, function(account) return account.automountServiceAccountToken ~= false end)
            if pod.spec.automountServiceAccountToken or accountMounts then
              report("the token of ServiceAccount %s is mounted", name)
            end
          end)
        end
