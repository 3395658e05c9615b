policy: pod-exec-roles.yaml
cases:
  - name: finds them by name and through wildcards
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: debugger, namespace: shop}
        rules: [{apiGroups: [""], resources: [pods/exec], verbs: [create]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: reader}
        rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: any-attach}
        rules: [{apiGroups: [""], resources: ["*/attach"], verbs: ["*"]}]
    matches:
      - {name: debugger, message: "allows pods/exec"}
      - {name: reader, message: "allows pods/exec, pods/attach"}
      - {name: any-attach, message: "allows pods/attach"}

  - name: needs the group, the resource and the verb in one rule
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: near}
        rules:
          - {apiGroups: [""], resources: [pods, pods/log], verbs: [create, get]}
          - {apiGroups: [""], resources: [pods/exec], verbs: [list]}
          - {apiGroups: [apps], resources: ["*"], verbs: ["*"]}
    matches: []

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
