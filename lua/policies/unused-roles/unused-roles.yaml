apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-roles
spec:
  description: |
    No RoleBinding refers to the Role, and no workload or configuration names it.

    It cannot see a binding that is made only when it is needed, such as one for emergency access. With --from, it sees
    only what the files hold.
  remediation: Delete the Role.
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
      - {group: rbac.authorization.k8s.io, kind: Role, metadataOnly: true}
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
    - {group: rbac.authorization.k8s.io, kind: Role}
  aggregatedSelection: |
    local ms = require("moonsieve")
    local Names = require("moonsieve.unused.names")
    local unused = require("moonsieve.unused")

    local rules = {kind = "Role", resource = "roles", isRole = true}

    function rules.noteOthers(search)
      for _, binding in ipairs(ms.lookup("bindings")) do
        local reference = binding.roleRef or {}
        search.used:add(Names.getNamespace(binding), reference.kind == rules.kind and reference.name)
      end
    end

    function evaluate(resources)
      return {resources = unused.find(resources, rules), message = "no RoleBinding refers to it"}
    end
