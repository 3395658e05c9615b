# What SyncSets and Actions may write on the cluster `in-cluster`. Add the kinds that yours need, and bear in mind that
# whoever can write a workload can act as any service account in its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: moonsieve-writer
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, patch, delete]
  # When the kind of an object to prune is no longer served, only its CRD tells whether the object is gone.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: moonsieve-writer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: moonsieve-writer}
subjects:
  - {kind: ServiceAccount, namespace: moonsieve, name: worker}
