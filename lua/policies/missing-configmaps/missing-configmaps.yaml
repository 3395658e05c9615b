apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-configmaps
spec:
  description: |
    The Pod or workload requires a ConfigMap that does not exist, so its containers cannot start.

    It cannot see a missing key, or a ConfigMap that is created apart from the files, as by a kustomize generator. It
    leaves out optional references, what has finished, and files that hold no ConfigMap at all. In files, it takes
    nothing to be missing from a namespace to which a HelmRelease, an Argo CD Application or another custom resource
    deploys.
  remediation: >-
    Create the ConfigMap, correct the reference, or mark the reference `optional`.
  severity: high
  category: reliability
  parameters:
    # The platform creates these in every namespace.
    providedConfigMaps: [kube-root-ca.crt, openshift-service-ca.crt, istio-ca-root-cert]
  lookups:
    configMaps: {kind: ConfigMap, metadataOnly: true}
    customResources: [{customResourcesInFiles: true}]
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")
        local dangling = require("moonsieve.dangling")
        local lifetime = require("moonsieve.lifetime")
        local parameters = require("moonsieve.parameters")
        local pods = require("moonsieve.pods")

        local function listRequiredNames(object)
          local names = {}
          local function add(reference)
            if reference and not reference.optional and not ms.contains(names, reference.name) then
              names[#names + 1] = reference.name
            end
          end
          for _, volume in ipairs(ms.get(ms.podSpec(object), "volumes", {})) do
            add(volume.configMap)
            for _, source in ipairs(volume.projected and volume.projected.sources or {}) do
              add(source.configMap)
            end
          end
          for _, container in ipairs(ms.containers(object)) do
            for _, source in ipairs(container.envFrom or {}) do
              add(source.configMapRef)
            end
            for _, variable in ipairs(container.env or {}) do
              add(variable.valueFrom and variable.valueFrom.configMapKeyRef)
            end
          end
          return names
        end

        local providedConfigMaps = parameters.readList("providedConfigMaps", "exact names of ConfigMaps", "^[%l%d.-]+$")

        function evaluate(object)
          local problems = {}
          for _, name in ipairs(lifetime.hasEnded(object) and {} or listRequiredNames(object)) do
            if not ms.contains(providedConfigMaps, name) and dangling.isMissing(object, "configMaps", name) then
              table.insert(problems, "ConfigMap " .. name .. " does not exist")
            end
          end
          return pods.report(problems)
        end
