apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: cluster-admin-bindings
spec:
  description: |
    A binding gives full control of the cluster or of a namespace, through cluster-admin or a role that is as broad.

    It cannot see who is in a group. In files, it cannot see a role that the files lack, other than cluster-admin, admin and
    edit. Kubernetes' own components are left out of the bindings that have its label.
  remediation: >-
    Bind a role that lists only the resources and verbs that the subject needs.
  severity: high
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
        local ms = require("moonsieve")
        local bindings = require("moonsieve.bindings")
        local rbac = require("moonsieve.rbac")

        function evaluate(binding)
          local rules = bindings.listRules(binding)
          for _, verb in ipairs({"get", "list", "watch", "create", "update", "patch", "delete"}) do
            local function allowsEverywhere(rule)
              return rbac.allows(rule, verb, "*", "*") and #(rule.resourceNames or {}) == 0
            end
            if not ms.any(rules, allowsEverywhere) then
              return {matching = false}
            end
          end
          return bindings.report(binding, "full control of the " .. (binding.kind == "RoleBinding" and "namespace" or "cluster"))
        end
    - {group: rbac.authorization.k8s.io, kind: RoleBinding, includeDeletingResources: true, evaluate: *evaluate}
