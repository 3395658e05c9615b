apiVersion: v1
kind: ServiceAccount
metadata:
  name: controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: moonsieve-controller
rules:
  # patch is for the finalizer.
  - apiGroups: [moonsieve.dev]
    resources: [selections, syncsets, actions, exceptions]
    verbs: [get, list, watch, patch]
  - apiGroups: [moonsieve.dev]
    resources: [selections/status, syncsets/status, actions/status, exceptions/status]
    verbs: [patch]
  # The Events of cluster-scoped resources go into the namespace default.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # A resource that is deleted together with its CRD leaves its objects in place.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [syncsets.moonsieve.dev, actions.moonsieve.dev]
    verbs: [get]
  - apiGroups: [lib.projectsveltos.io]
    resources: [sveltosclusters]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: moonsieve-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: moonsieve-controller}
subjects:
  - {kind: ServiceAccount, namespace: moonsieve, name: controller}
---
# One Lease names the leader. Each Sync set owns another, which shows whether the set was deleted with --cascade=orphan.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: controller
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: controller}
subjects:
  - {kind: ServiceAccount, namespace: moonsieve, name: controller}
