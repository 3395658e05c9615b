# What a worker needs to keep reports on the cluster `in-cluster`. Grant the same on each other cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: moonsieve-reporter
rules:
  - apiGroups: [wgpolicyk8s.io]
    resources: [clusterpolicyreports, policyreports]
    verbs: [get, list, create, update, delete]
  - apiGroups: [openreports.io]
    resources: [clusterreports, reports]
    verbs: [get, list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: moonsieve-reporter
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: moonsieve-reporter}
subjects:
  - {kind: ServiceAccount, namespace: moonsieve, name: worker}
