policy: secret-reader-bindings.yaml
cases:
  - name: finds any verb that reads, unless the rule names its Secrets
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: lister}
        rules: [{apiGroups: [""], resources: [secrets], verbs: [list]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: narrow}
        rules:
          - {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [registry]}
          - {apiGroups: [""], resources: [secrets], verbs: [create]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: lister}
        roleRef: {kind: ClusterRole, name: lister}
        subjects: [{kind: ServiceAccount, namespace: ops, name: backup}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: narrow}
        roleRef: {kind: ClusterRole, name: narrow}
        subjects: [{kind: ServiceAccount, namespace: ops, name: puller}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: one-namespace, namespace: shop}
        roleRef: {kind: ClusterRole, name: lister}
        subjects: [{kind: User, name: alice}]
    matches:
      - {name: lister, message: "ClusterRole lister gives every Secret to ServiceAccount ops/backup"}

  - name: follows aggregation, even in a circle
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: outer, labels: {part-of: inner}}
        aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: outer}}]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: inner, labels: {part-of: outer}}
        aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: inner}}]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: leaf, labels: {part-of: inner}}
        rules: [{apiGroups: ["*"], resources: ["*"], verbs: [watch]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: ops}
        roleRef: {kind: ClusterRole, name: outer}
        subjects: [{kind: Group, name: ops}]
    matches:
      - {name: ops, message: "ClusterRole outer gives every Secret to Group ops"}

  - name: leaves out Kubernetes' own subjects, but not one that was added or that only has such a name
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: cluster-admin, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects:
          - {kind: Group, name: "system:masters"}
          - {kind: ServiceAccount, namespace: kube-system, name: helm}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: "system:controller:collector", labels: {kubernetes.io/bootstrapping: rbac-defaults}}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects:
          - {kind: ServiceAccount, namespace: kube-system, name: collector}
          - {kind: User, name: mallory}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: "kubeadm:cluster-admins"}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: Group, name: "kubeadm:cluster-admins"}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: "system:lookalike"}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: ServiceAccount, namespace: kube-system, name: miner}]
    matches:
      - {name: cluster-admin, message: "ClusterRole cluster-admin gives every Secret to ServiceAccount kube-system/helm"}
      - {name: "system:controller:collector", message: "ClusterRole cluster-admin gives every Secret to User mallory"}
      - {name: "system:lookalike", message: "ClusterRole cluster-admin gives every Secret to ServiceAccount kube-system/miner"}

  - name: leaves out a binding without subjects or without a role
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: nobody}
        roleRef: {kind: ClusterRole, name: cluster-admin}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: dangling}
        roleRef: {kind: ClusterRole, name: gone}
        subjects: [{kind: User, name: alice}]
    matches: []
