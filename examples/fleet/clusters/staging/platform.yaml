apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: log-agent, namespace: platform, labels: {team: platform}}
    spec:
      selector: {matchLabels: {app: log-agent}}
      template:
        metadata: {labels: {app: log-agent}}
        spec:
          containers:
            - name: log-agent
              image: registry.example.com/platform/log-agent:3.2.1
              readinessProbe: {httpGet: {path: /ready, port: 2020}}
              resources: {requests: {cpu: 50m, memory: 64Mi}}
              volumeMounts: [{name: logs, mountPath: /var/log, readOnly: true}]
          volumes: [{name: logs, hostPath: {path: /var/log}}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: deployer}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: ServiceAccount, name: deployer, namespace: platform}]
