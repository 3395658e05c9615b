apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-service-accounts
spec:
  description: |
    The Pod or workload runs as a ServiceAccount that does not exist, so its Pods cannot be created or get no token.

    It cannot see a ServiceAccount that is created apart from the files. It leaves out `default`, what has finished, and
    files that hold no ServiceAccount at all. In files, it takes nothing to be missing from a namespace to which a
    HelmRelease, an Argo CD Application or another custom resource deploys.
  remediation: >-
    Create the ServiceAccount, or correct serviceAccountName.
  severity: high
  category: reliability
  lookups:
    accounts: {kind: ServiceAccount, metadataOnly: true}
    customResources: [{customResourcesInFiles: true}]
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")
        local dangling = require("moonsieve.dangling")
        local lifetime = require("moonsieve.lifetime")

        function evaluate(object)
          local spec = ms.podSpec(object) or {}
          local name = spec.serviceAccountName or spec.serviceAccount or ""
          if name == "" or name == "default" or lifetime.hasEnded(object) then
            return {matching = false}
          end
          local message = "ServiceAccount " .. name .. " does not exist"
          return {matching = dangling.isMissing(object, "accounts", name), message = message}
        end
