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
    resources: [selections, syncsets, actions]
    verbs: [get, list, watch, patch]
  - apiGroups: [moonsieve.dev]
    resources: [selections/status, syncsets/status, actions/status]
    verbs: [patch]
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
