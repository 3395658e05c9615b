policy: unused-roles.yaml
cases:
  - name: counts a binding to a Role of that name in the same namespace
    objects:
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: view, namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: blog}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: web, namespace: shop}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: web}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: ci, namespace: shop}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: ServiceAccount, name: ci}]
    matches:
      - {name: view, message: no RoleBinding refers to it}
      - {namespace: blog, name: reader}

  - name: keeps a Role that a program may bind
    objects:
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "shop:guest", namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: delegated, namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ferry-worker, namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "system:signer", namespace: kube-system}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: ferry, namespace: shop}
        spec: {template: {spec: {serviceAccountName: ferry, containers: [{name: a, args: ["--role=shop:guest"]}]}}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: ferry, namespace: shop}
        roleRef: {kind: Role, name: binder}
        subjects: [{kind: ServiceAccount, name: ferry}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: binder, namespace: shop}
        rules: [{resources: [roles], resourceNames: [delegated], verbs: [bind]}]
    matches:
      - {name: forgotten}

  - name: refuses to answer without any binding or workload
    objects:
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: shop}}
    error: the input has no binding, Pod or workload

  - name: keeps the source of a replica
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: source, namespace: team}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: copy, namespace: shop, annotations: {replicator.v1.mittwald.de/replicate-from: team/source}}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: forgotten, namespace: shop}}
    matches:
      - {name: forgotten}
