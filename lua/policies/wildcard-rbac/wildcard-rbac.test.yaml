policy: wildcard-rbac.yaml
cases:
  - name: says where the wildcards are
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: root}
        rules:
          - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
          - {nonResourceURLs: ["*"], verbs: [get]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: scaler, namespace: shop}
        rules: [{apiGroups: [apps], resources: ["*/scale"], verbs: [update]}]
    matches:
      - {name: root, message: "wildcard in verbs, apiGroups, resources, nonResourceURLs"}
      - {name: scaler, message: wildcard in resources}

  - name: leaves out narrow, empty and built-in roles
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: reader, namespace: shop}
        rules: [{apiGroups: [""], resources: [pods], resourceNames: ["*"], verbs: [get]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: empty}
        rules: null
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: cluster-admin, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
        rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
    matches: []
