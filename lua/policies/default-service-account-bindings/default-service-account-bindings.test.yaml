policy: default-service-account-bindings.yaml
cases:
  - name: finds it as a ServiceAccount and as a user
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: wide}
        roleRef: {kind: ClusterRole, name: view}
        subjects:
          - {kind: ServiceAccount, namespace: shop, name: default}
          - {kind: User, name: alice}
          - {kind: User, name: "system:serviceaccount:blog:default"}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: local, namespace: shop}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: default}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: own}
        roleRef: {kind: ClusterRole, name: view}
        subjects:
          - {kind: ServiceAccount, namespace: default, name: web}
          - {kind: User, name: default}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: nobody}
        roleRef: {kind: ClusterRole, name: view}
    matches:
      - {name: wide, message: "ClusterRole view is granted to ServiceAccount shop/default, blog/default"}
      - {name: local, message: "Role reader is granted to ServiceAccount default"}
