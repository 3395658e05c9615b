apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: secret-reader-bindings
spec:
  description: |
    A ClusterRoleBinding lets someone read every Secret in the cluster.

    It cannot see who is in a group, or someone who reaches Secrets by creating Pods. Ingress controllers and certificate
    managers often need this. In files, it cannot see a role that the files lack, other than cluster-admin, admin and edit.
    Kubernetes' own components are left out of the bindings that have its label.
  remediation: >-
    Use a RoleBinding in each namespace whose Secrets the subject needs, or name the Secrets in resourceNames.
  severity: high
  category: security
  parameters:
    # The groups that are meant to have full control.
    ignoredGroups: ["system:masters", "kubeadm:cluster-admins"]
  lookups:
    clusterRoles: {group: rbac.authorization.k8s.io, kind: ClusterRole}
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRoleBinding
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local bindings = require("moonsieve.bindings")
        local rbac = require("moonsieve.rbac")

        -- A list or a watch returns the values too.
        local function readsEverySecret(rule)
          return #(rule.resourceNames or {}) == 0 and #rbac.listAllowed({rule}, {"get", "list", "watch"}, "", {"secrets"}) > 0
        end

        function evaluate(binding)
          local canRead = ms.any(bindings.listRules(binding), readsEverySecret)
          return canRead and bindings.report(binding, "every Secret") or {matching = false}
        end
