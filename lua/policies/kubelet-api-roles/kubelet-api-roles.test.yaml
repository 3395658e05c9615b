policy: kubelet-api-roles.yaml
cases:
  - name: finds it by name and through wildcards
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: scraper}
        rules: [{apiGroups: [""], resources: [nodes, nodes/proxy], verbs: [get]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: reader}
        rules: [{apiGroups: [""], resources: ["*"], verbs: [get]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: metrics}
        rules:
          - {apiGroups: [""], resources: [nodes/metrics], verbs: [get]}
          - {apiGroups: [apps], resources: ["*"], verbs: ["*"]}
    matches:
      - {name: scraper, message: "allows nodes/proxy"}
      - {name: reader, message: "allows nodes/proxy"}

  - name: leaves out empty and built-in roles
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: empty}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: cluster-admin, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
        rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
    matches: []
