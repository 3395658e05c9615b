apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: indexer, namespace: search, labels: {team: search}}
    spec:
      replicas: 1
      selector: {matchLabels: {app: indexer}}
      template: &indexer-template
        metadata: {labels: {app: indexer}}
        spec: &indexer
          containers:
            - name: indexer
              image: registry.example.com/search/indexer:1.19.4
    status: {availableReplicas: 1, conditions: [{type: Available, status: "True"}]}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: indexer-4dm2v5xr9
      namespace: search
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: indexer, controller: true}]
    spec: {replicas: 1, selector: {matchLabels: {app: indexer}}, template: *indexer-template}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: indexer-4dm2v5xr9-4qswp
      namespace: search
      labels: {app: indexer, pod-template-hash: 4dm2v5xr9}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: indexer-4dm2v5xr9, controller: true}]
    spec: *indexer
    status: {phase: Running}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: index, namespace: search, creationTimestamp: "2025-09-08T07:30:00Z"}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}
    status: {phase: Pending}
