apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-claims
spec:
  description: |
    The Pod or workload mounts a PersistentVolumeClaim that does not exist, so its Pods cannot be scheduled.

    It cannot see a claim that is created apart from the files, such as one that another StatefulSet will make. It
    leaves out what has finished, and files that hold no PersistentVolumeClaim at all. In files, it takes nothing to be
    missing from a namespace to which a HelmRelease, an Argo CD Application or another custom resource deploys.
  remediation: >-
    Create the PersistentVolumeClaim, or correct claimName.
  severity: high
  category: reliability
  lookups:
    claims: {kind: PersistentVolumeClaim, metadataOnly: true}
    customResources: [{customResourcesInFiles: true}]
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")
        local dangling = require("moonsieve.dangling")
        local lifetime = require("moonsieve.lifetime")
        local pods = require("moonsieve.pods")

        -- A StatefulSet's claim template replaces the volume of the same name.
        local function isReplaced(object, volume)
          local templates = object.kind == "StatefulSet" and object.spec.volumeClaimTemplates or {}
          return ms.any(templates, function(template) return ms.get(template, "metadata.name") == volume.name end)
        end

        function evaluate(object)
          local problems = {}
          for _, volume in ipairs(lifetime.hasEnded(object) and {} or ms.get(ms.podSpec(object), "volumes", {})) do
            local name = ms.get(volume, "persistentVolumeClaim.claimName")
            if name and not isReplaced(object, volume) and dangling.isMissing(object, "claims", name) then
              table.insert(problems, "PersistentVolumeClaim " .. name .. " does not exist")
            end
          end
          return pods.report(problems)
        end
