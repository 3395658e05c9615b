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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: moonsieve-writer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: moonsieve-writer}
subjects:
  - {kind: ServiceAccount, namespace: moonsieve, name: worker}
