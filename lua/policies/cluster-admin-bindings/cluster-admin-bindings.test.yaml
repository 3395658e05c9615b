policy: cluster-admin-bindings.yaml
cases:
  - name: knows cluster-admin without seeing it
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: ci}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects:
          - {kind: ServiceAccount, namespace: ci, name: deployer}
          - {kind: User, name: alice}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: team, namespace: shop}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: Group, name: team}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: editors, namespace: shop}
        roleRef: {kind: ClusterRole, name: edit}
        subjects: [{kind: Group, name: team}]
    matches:
      - name: ci
        message: >-
          ClusterRole cluster-admin gives full control of the cluster to ServiceAccount ci/deployer, User alice
      - {name: team, message: "ClusterRole cluster-admin gives full control of the namespace to Group team"}

  - name: reads the Role of the binding's own namespace, and adds up its rules
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: owner, namespace: shop}
        rules:
          - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
          - {apiGroups: ["*"], resources: ["*"], verbs: [create, update, patch, delete]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: owner, namespace: blog}
        rules:
          - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
          - {apiGroups: [apps], resources: ["*"], verbs: ["*"]}
          - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], resourceNames: [blog]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: shop-owner, namespace: shop}
        roleRef: {kind: Role, name: owner}
        subjects: [{kind: User, name: alice}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: blog-owner, namespace: blog}
        roleRef: {kind: Role, name: owner}
        subjects: [{kind: User, name: bob}]
    matches:
      - {name: shop-owner, message: "Role owner gives full control of the namespace to User alice"}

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
        rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: ops}
        roleRef: {kind: ClusterRole, name: outer}
        subjects: [{kind: Group, name: ops}]
    matches:
      - {name: ops, message: "ClusterRole outer gives full control of the cluster to Group ops"}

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
          ClusterRole cluster-admin gives full control of the cluster to ServiceAccount kube-system/helm
      - name: system:controller:collector
        message: >-
          ClusterRole cluster-admin gives full control of the cluster to User mallory
      - name: system:lookalike
        message: >-
          ClusterRole cluster-admin gives full control of the cluster to ServiceAccount kube-system/miner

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

  - name: refuses a wildcard
    parameters: {ignoredGroups: ["oidc:*"]}
    objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: any}}]
    error: 'the parameter ignoredGroups must list exact names, not oidc:*'
