apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-disruption-budgets
spec:
  description: |
    No Pod or workload has any of the labels that the PodDisruptionBudget selects.

    It cannot see a workload that is yet to be applied, or the Pods that an operator is yet to create for a custom
    resource of a kind that it does not read. With --from, it sees only what the files hold.
  remediation: Delete the PodDisruptionBudget, or correct its selector.
  severity: info
  category: unused
  parameters:
    # Names to leave alone, as NAME or NAMESPACE/NAME. `*` stands for any text.
    keepNames: []
    # Namespaces to leave alone. `*` stands for any text.
    keepNamespaces: []
    # Labels or annotations that keep an object, as KEY or KEY=VALUE.
    keepLabels: []
    # Leave alone what was created less than this long ago.
    minAge: 0s
    # Also judge what Helm, Argo CD, Flux, kapp or a SyncSet has deployed.
    includeDeployed: false
  lookups:
    workloads: {kind: Pod, includeWorkloads: true}
    # A controller makes Pods for each of these, and labels them with its kind or its name.
    creators:
      - {group: monitoring.coreos.com, kind: Prometheus, optional: true, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: PrometheusAgent, optional: true, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: Alertmanager, optional: true, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: ThanosRuler, optional: true, metadataOnly: true}
      - {group: gateway.networking.k8s.io, kind: Gateway, optional: true, metadataOnly: true}
      - {group: argoproj.io, kind: Rollout, optional: true, metadataOnly: true}
      - {group: helm.toolkit.fluxcd.io, kind: HelmRelease, optional: true, metadataOnly: true}
      - {group: serving.knative.dev, kind: Service, optional: true, metadataOnly: true}
      - {group: apps.openshift.io, kind: DeploymentConfig, optional: true, metadataOnly: true}
  resourceSelectors:
    - group: policy
      kind: PodDisruptionBudget
      evaluate: |
        local ms = require("moonsieve")
        local conventions = require("moonsieve.unused.conventions")
        local Names = require("moonsieve.unused.names")

        -- Controllers add labels to Pods that no template has. Those are in a domain of their own, or name a role or a revision.
        local function isAddedLater(key)
          return key:find("/") and not key:find("^app%.kubernetes%.io/")
            or conventions.matchesAny({"*managed-by", "*role", "*hash", "job-name", "controller-uid"}, key)
        end

        local function mayBeCarried(budget, key, value)
          local function mayCreate(creator)
            -- Six letters are enough for both `prometheus-agent` and `thanos-ruler`.
            local globs = {creator.kind:lower():sub(1, 6) .. "*", "*" .. ms.get(creator, "metadata.name", "") .. "*"}
            return Names.mayShareNamespace(creator, budget) and conventions.matchesAny(globs, value)
          end
          return isAddedLater(key)
            or #ms.lookup("workloads", {namespace = budget.metadata.namespace, podSelector = {[key] = value}}) > 0
            or ms.any(ms.lookup("creators"), mayCreate)
        end

        function evaluate(obj)
          local labels = ms.get(obj, "spec.selector.matchLabels", {})
          if not next(labels) or conventions.isKept(obj) or ms.get(obj, "status.expectedPods", 0) > 0 then
            return {matching = false}
          end
          -- The workloads of a namespace that has none may be in other files, or may be yet to come.
          local isUnused = #ms.lookup("workloads", {namespace = obj.metadata.namespace}) > 0
          for key, value in pairs(labels) do
            isUnused = isUnused and not mayBeCarried(obj, key, tostring(value))
          end
          return {matching = isUnused, message = "no Pod or workload has any label that it selects"}
        end
