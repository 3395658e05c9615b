apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: build-runner, namespace: platform}
    spec:
      replicas: 1
      selector: {matchLabels: {app: build-runner}}
      template: &build-runner-template
        metadata: {labels: {app: build-runner}}
        spec: &build-runner
          volumes: [{name: docker, hostPath: {path: /var/run/docker.sock}}]
          containers:
            - name: build-runner
              image: registry.example.com/platform/build-runner:17.4.0
              resources: {requests: {cpu: 100m, memory: 256Mi}}
              securityContext: {privileged: true}
              volumeMounts: [{name: docker, mountPath: /var/run/docker.sock}]
    status: {availableReplicas: 1, conditions: [{type: Available, status: "True"}]}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: build-runner-fc8zcqksd
      namespace: platform
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: build-runner, controller: true}]
    spec: {replicas: 1, selector: {matchLabels: {app: build-runner}}, template: *build-runner-template}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: build-runner-fc8zcqksd-jd7bq
      namespace: platform
      labels: {app: build-runner, pod-template-hash: fc8zcqksd}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: build-runner-fc8zcqksd, controller: true}]
    spec: *build-runner
    status: {phase: Running}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: open-dashboard}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
    subjects: [{kind: Group, name: "system:unauthenticated"}]
