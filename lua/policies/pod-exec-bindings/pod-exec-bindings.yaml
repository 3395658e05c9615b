apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: pod-exec-bindings
spec:
  description: |
    A binding lets someone exec into Pods or attach to them.

    It cannot see who is in a group. In files, it cannot see a role that the files lack, other than cluster-admin, admin and
    edit. Kubernetes' own components are left out of the bindings that have its label.
  remediation: >-
    Bind a role without pods/exec and pods/attach, such as view, and grant a shell only while it is needed.
  severity: medium
  category: security
  parameters:
    # The groups that are meant to have full control.
    ignoredGroups: ["system:masters", "kubeadm:cluster-admins"]
  lookups:
    clusterRoles: {group: rbac.authorization.k8s.io, kind: ClusterRole}
    roles: {group: rbac.authorization.k8s.io, kind: Role}
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRoleBinding
      includeDeletingResources: true
      evaluate: &evaluate |
        local bindings = require("moonsieve.bindings")
        local rbac = require("moonsieve.rbac")

        function evaluate(binding)
          -- A WebSocket request is a get, which is enough on many versions of Kubernetes.
          local allowed = rbac.listAllowed(bindings.listRules(binding), {"create", "get"}, "", {"pods/exec", "pods/attach"})
          return #allowed > 0 and bindings.report(binding, table.concat(allowed, " and ")) or {matching = false}
        end
    - {group: rbac.authorization.k8s.io, kind: RoleBinding, includeDeletingResources: true, evaluate: *evaluate}
