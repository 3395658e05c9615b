policy: dangling-role-bindings.yaml
cases:
  - name: looks for a Role in the binding's namespace
    objects:
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: shop}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: web, namespace: shop}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: web}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: web, namespace: blog}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: web}]
    matches:
      - {namespace: blog, name: web, message: Role reader does not exist}

  - name: looks for a ClusterRole where the input has those of a cluster
    objects:
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: cluster-admin}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: root}
        roleRef: {kind: ClusterRole, name: cluster-admin}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: old}
        roleRef: {kind: ClusterRole, name: gone}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: web, namespace: shop}
        roleRef: {kind: ClusterRole, name: gone}
        subjects: [{kind: ServiceAccount, name: web}]
    matches:
      - {name: old, message: ClusterRole gone does not exist}
      - {name: web}

  - name: assumes that a ClusterRole which the files lack is in the cluster
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: ci}
        roleRef: {kind: ClusterRole, name: view}
    matches: []

  - name: leaves alone the platform's bindings, owned ones, and those that wait for a chart
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: signer, namespace: kube-system}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: signer}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: owned, namespace: shop, ownerReferences: [{apiVersion: example.com/v1, kind: Tenant, name: main, uid: "1"}]}
        roleRef: {kind: Role, name: gone}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: web, namespace: shop}
        roleRef: {kind: Role, name: mail-reader}
        subjects: [{kind: ServiceAccount, name: web}]
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: mail, namespace: shop}}
    matches: []
