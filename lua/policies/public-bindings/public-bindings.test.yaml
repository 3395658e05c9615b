policy: public-bindings.yaml
cases:
  - name: finds each public subject
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: open}
        roleRef: {kind: ClusterRole, name: view}
        subjects:
          - {kind: User, name: "system:anonymous"}
          - {kind: Group, name: "system:unauthenticated"}
          - {kind: User, name: alice}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: staff, namespace: shop}
        roleRef: {kind: Role, name: reader}
        subjects:
          - {kind: Group, name: "system:authenticated"}
          - {kind: Group, name: "system:serviceaccounts"}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: one-namespace}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: Group, name: "system:serviceaccounts:shop"}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: nobody}
        roleRef: {kind: ClusterRole, name: view}
    matches:
      - {name: open, message: "ClusterRole view is granted to User system:anonymous, Group system:unauthenticated"}
      - {name: staff, message: "Role reader is granted to Group system:authenticated, Group system:serviceaccounts"}

  - name: allows Kubernetes' public roles, each only as widely as Kubernetes grants it
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: "system:public-info-viewer"}
        roleRef: {kind: ClusterRole, name: "system:public-info-viewer"}
        subjects:
          - {kind: Group, name: "system:authenticated"}
          - {kind: Group, name: "system:unauthenticated"}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: "system:discovery", labels: {kubernetes.io/bootstrapping: rbac-defaults}}
        roleRef: {kind: ClusterRole, name: "system:discovery"}
        subjects:
          - {kind: Group, name: "system:authenticated"}
          - {kind: Group, name: "system:unauthenticated"}
    matches:
      - {name: "system:discovery", message: "ClusterRole system:discovery is granted to Group system:unauthenticated"}

  - name: refuses a wildcard
    parameters: {anonymousRoles: ["system:*"]}
    objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: any}}]
    error: 'the parameter anonymousRoles must list exact names, not system:*'
