apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-cluster-roles
spec:
  description: |
    No binding refers to the ClusterRole, no other role aggregates it, and it did not come with Kubernetes or a running program.

    It cannot see a binding that is made only when it is needed, such as one for emergency access. With --from, it sees
    only what the files hold.
  remediation: Delete the ClusterRole.
  severity: info
  category: unused
  parameters:
    # Names to leave alone. `*` stands for any text.
    keepNames: []
    # Labels or annotations that keep an object, as KEY or KEY=VALUE.
    keepLabels: []
    # Leave alone what was created less than this long ago.
    minAge: 0s
    # Also judge what Helm, Argo CD, Flux, kapp or a SyncSet has deployed.
    includeDeployed: false
    # Domains, such as example.com, whose labels and custom resources are no sign of a use.
    ignoredDomains: []
  lookups:
    workloads:
      - {kind: Pod, includeWorkloads: true}
      - {kind: PodTemplate}
      - {group: apps, kind: ControllerRevision}
    roles:
      - {group: rbac.authorization.k8s.io, kind: Role}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole}
    bindings:
      - {group: rbac.authorization.k8s.io, kind: RoleBinding}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding}
    definitions: {group: apiextensions.k8s.io, kind: CustomResourceDefinition, metadataOnly: true}
    admissionPolicies:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicy, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicy, optional: true}
    admissionBindings:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicyBinding, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicyBinding, optional: true}
    referrers:
      - {kind: ConfigMap}
      - {group: argoproj.io, kind: Application, optional: true}
      - {group: argoproj.io, kind: ApplicationSet, optional: true}
      - {group: argoproj.io, kind: ArgoCD, optional: true}
      - {group: kustomize.toolkit.fluxcd.io, kind: Kustomization, optional: true}
      - {group: helm.toolkit.fluxcd.io, kind: HelmRelease, optional: true}
      - {group: kyverno.io, kind: ClusterPolicy, optional: true}
      - {group: kyverno.io, kind: Policy, optional: true}
      - {group: fluxcd.controlplane.io, kind: FluxInstance, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSet, optional: true}
      - {group: moonsieve.dev, kind: SyncSet, optional: true}
      - {customResourcesInFiles: true}
  resourceSelectors:
    - {group: rbac.authorization.k8s.io, kind: ClusterRole}
  aggregatedSelection: |
    local ms = require("moonsieve")
    local conventions = require("moonsieve.unused.conventions")
    local unused = require("moonsieve.unused")

    -- Kubernetes and its distributions offer these for users to bind, or bind them when a feature is turned on.
    local KNOWN_NAMES = {"cluster-admin", "admin", "edit", "view", "system:*", "kubeadm:*", "eks:*", "gce:*", "gke:*", "aks-*"}

    local rules = {kind = "ClusterRole", resource = "clusterroles", isRole = true}

    -- The selectors of all the aggregating roles.
    local selectors = {}

    -- Files seldom hold the role that aggregates this one, so the usual form of the label is enough.
    local function isAggregationMark(key)
      return key:find("aggregate-to-", 1, true)
    end

    function rules.isKept(role)
      return role.aggregationRule
        or conventions.matchesAny(KNOWN_NAMES, role.metadata.name)
        or conventions.hasMark(role, isAggregationMark)
    end

    function rules.noteOthers(search)
      for _, binding in ipairs(ms.lookup("bindings")) do
        local reference = binding.roleRef or {}
        search.used:add("", reference.kind == rules.kind and reference.name)
      end
      for _, role in ipairs(ms.lookup("roles")) do
        for _, selector in ipairs(role.aggregationRule and role.aggregationRule.clusterRoleSelectors or {}) do
          table.insert(selectors, selector)
        end
      end
    end

    function rules.isUsed(role)
      return ms.any(selectors, function(selector)
        return ms.matchesSelector(selector, role.metadata.labels or {})
      end)
    end

    function evaluate(resources)
      return {resources = unused.find(resources, rules), message = "no binding refers to it, and no role aggregates it"}
    end
