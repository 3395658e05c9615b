apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: ledger, namespace: payments, labels: {team: payments}}
    spec:
      replicas: 1
      selector: {matchLabels: {app: ledger}}
      template: &ledger-template
        metadata: {labels: {app: ledger}}
        spec: &ledger
          containers:
            - name: ledger
              image: registry.example.com/payments/ledger:2.8.3
              ports: [{name: http, containerPort: 8080}]
              resources: {requests: {cpu: 100m, memory: 256Mi}}
    status: {availableReplicas: 1, conditions: [{type: Available, status: "True"}]}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: ledger-kwxtvsz9j
      namespace: payments
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: ledger, controller: true}]
    spec: {replicas: 1, selector: {matchLabels: {app: ledger}}, template: *ledger-template}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: ledger-kwxtvsz9j-526jx
      namespace: payments
      labels: {app: ledger, pod-template-hash: kwxtvsz9j}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: ledger-kwxtvsz9j, controller: true}]
    spec: *ledger
    status: {phase: Running}
  - apiVersion: v1
    kind: Service
    metadata: {name: ledger, namespace: payments}
    spec: {selector: {app: ledger}, ports: [{port: 80, targetPort: http}]}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: ledger, namespace: payments}
    spec: {maxUnavailable: 0, selector: {matchLabels: {app: ledger}}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate-2-8, namespace: payments}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: registry.example.com/payments/tools:1.6.0
              resources: {requests: {cpu: 500m, memory: 512Mi}}
    status:
      completionTime: "2025-09-08T07:30:00Z"
      conditions: [{type: Complete, status: "True", lastTransitionTime: "2025-09-08T07:30:00Z"}]
