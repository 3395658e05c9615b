policy: pod-exec-bindings.yaml
cases:
  - name: reads the Role of the binding's own namespace
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: support, namespace: shop}
        rules: [{apiGroups: [""], resources: [pods/exec], verbs: [create]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: support, namespace: blog}
        rules:
          - {apiGroups: [""], resources: [pods/log], verbs: [get]}
          - {apiGroups: [""], resources: [pods/exec], verbs: [list]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: shop-support, namespace: shop}
        roleRef: {kind: Role, name: support}
        subjects: [{kind: User, name: alice}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: blog-support, namespace: blog}
        roleRef: {kind: Role, name: support}
        subjects: [{kind: User, name: bob}]
    matches:
      - {name: shop-support, message: "Role support gives pods/exec to User alice"}

  - name: knows edit without seeing it
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: editors, namespace: shop}
        roleRef: {kind: ClusterRole, name: edit}
        subjects: [{kind: Group, name: team}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: viewers, namespace: shop}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: Group, name: team}]
    matches:
      - {name: editors, message: "ClusterRole edit gives pods/exec and pods/attach to Group team"}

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
        rules: [{apiGroups: [""], resources: ["*"], verbs: [get]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: ops}
        roleRef: {kind: ClusterRole, name: outer}
        subjects: [{kind: Group, name: ops}]
    matches:
      - {name: ops, message: "ClusterRole outer gives pods/exec and pods/attach to Group ops"}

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
      - name: cluster-admin
        message: >-
          ClusterRole cluster-admin gives pods/exec and pods/attach to ServiceAccount kube-system/helm
      - name: system:controller:collector
        message: >-
          ClusterRole cluster-admin gives pods/exec and pods/attach to User mallory
      - name: system:lookalike
        message: >-
          ClusterRole cluster-admin gives pods/exec and pods/attach to ServiceAccount kube-system/miner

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
