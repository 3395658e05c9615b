apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: dangling-role-bindings
spec:
  description: |
    The RoleBinding or ClusterRoleBinding refers to a role that does not exist, and so grants nothing.

    It cannot see a role that is yet to be applied. With --from, it judges a reference to a ClusterRole only if the
    files hold `cluster-admin`, as a dump of a cluster does.
  remediation: Delete the binding, or create its role. Until then, whoever creates a role of that name gives its rights to these subjects.
  severity: low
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
    roles: {group: rbac.authorization.k8s.io, kind: Role, metadataOnly: true}
    clusterRoles: {group: rbac.authorization.k8s.io, kind: ClusterRole, metadataOnly: true}
    releases: {group: helm.toolkit.fluxcd.io, kind: HelmRelease, optional: true, metadataOnly: true}
  resourceSelectors:
    - {group: rbac.authorization.k8s.io, kind: RoleBinding}
    - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding}
  aggregatedSelection: |
    local ms = require("moonsieve")
    local conventions = require("moonsieve.unused.conventions")

    -- A chart that Flux has yet to install names its roles after the release.
    local function isAwaited(role)
      return ms.any(ms.lookup("releases"), function(release)
        return conventions.matchesAny({ms.get(release, "metadata.name", "") .. "*"}, role)
      end)
    end

    local function isMissing(binding, kind, name)
      if kind == "Role" then
        return #ms.lookup("roles", {namespace = binding.metadata.namespace, name = name}) == 0
      end
      local hasAllClusterRoles = #ms.lookup("clusterRoles", {name = "cluster-admin"}) > 0
      return kind == "ClusterRole" and hasAllClusterRoles and #ms.lookup("clusterRoles", {name = name}) == 0
    end

    function evaluate(resources)
      local found = {}
      for _, binding in ipairs(resources) do
        local kind, name = ms.get(binding, "roleRef.kind"), ms.get(binding, "roleRef.name")
        if name and not conventions.isKept(binding) and isMissing(binding, kind, name) and not isAwaited(name) then
          table.insert(found, {resource = binding, message = kind .. " " .. name .. " does not exist"})
        end
      end
      return {resources = found}
    end
