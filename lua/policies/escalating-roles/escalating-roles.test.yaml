policy: escalating-roles.yaml
cases:
  - name: finds each verb, by name and through wildcards
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: operator}
        rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: ["*"]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: proxy}
        rules: [{apiGroups: [""], resources: [users, groups], verbs: [impersonate]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: owner, namespace: shop}
        rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
    matches:
      - {name: operator, message: "allows escalate on clusterroles; allows bind on clusterroles"}
      - {name: proxy, message: "allows impersonate on users, groups"}
      - name: owner
        message: >-
          allows escalate on roles; allows bind on roles, clusterroles; allows impersonate on serviceaccounts

  - name: trusts resourceNames, unless they name an administrator
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: binds-view}
        rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [view]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: binds-admin}
        rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [cluster-admin]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: masters}
        rules: [{apiGroups: [""], resources: [groups], verbs: [impersonate], resourceNames: ["system:masters"]}]
    matches:
      - {name: binds-admin, message: "allows bind on clusterroles"}
      - {name: masters, message: "allows impersonate on groups"}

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
