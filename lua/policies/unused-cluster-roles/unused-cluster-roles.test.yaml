policy: unused-cluster-roles.yaml
cases:
  - name: counts both kinds of binding
    objects:
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: everywhere}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: locally}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: ci}
        roleRef: {kind: ClusterRole, name: everywhere}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: ci, namespace: shop}
        roleRef: {kind: ClusterRole, name: locally}
        subjects: [{kind: ServiceAccount, name: ci}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: web, namespace: shop}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: web}]
    matches:
      - {name: reader, message: "no binding refers to it, and no role aggregates it"}

  - name: keeps both sides of an aggregation
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: monitoring}
        aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: monitoring}}]}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: part, labels: {part: monitoring}}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: other-part, labels: {part: billing}}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: queues, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}
    matches:
      - {name: other-part}

  - name: keeps the platform's roles
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: edit}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "system:heapster"}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "eks:addon-manager"}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: new, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
    matches: []

  - name: keeps the roles that a running operator offers to its users
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: queue-editor, labels: {app.kubernetes.io/name: mq}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: mq-metrics-reader}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: gone-editor, labels: {app.kubernetes.io/name: gone}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: mq-operator, namespace: mq, labels: {app.kubernetes.io/name: mq}}
        spec: {template: {spec: {serviceAccountName: operator}}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: operator, namespace: mq}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: operator}]
    matches:
      - {name: gone-editor}

  - name: keeps a role that a policy binds in each new namespace
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: tenant}}
      - apiVersion: kyverno.io/v1
        kind: ClusterPolicy
        metadata: {name: tenants}
        spec: {rules: [{generate: {kind: RoleBinding, data: {roleRef: {name: tenant}}}}]}
    matches: []
