apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: ledger, namespace: payments, labels: {team: payments}}
    spec:
      replicas: 2
      selector: {matchLabels: {app: ledger}}
      template: &ledger-template
        metadata: {labels: {app: ledger}}
        spec: &ledger
          containers:
            - name: ledger
              image: registry.example.com/payments/ledger:2.9.0
              ports: [{name: http, containerPort: 8080}]
              resources: {requests: {cpu: 100m, memory: 256Mi}}
    status: {availableReplicas: 0, conditions: [{type: Available, status: "False"}]}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: ledger-d8nwkb4zz
      namespace: payments
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: ledger, controller: true}]
    spec: {replicas: 2, selector: {matchLabels: {app: ledger}}, template: *ledger-template}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: ledger-d8nwkb4zz-lrjsh
      namespace: payments
      labels: {app: ledger, pod-template-hash: d8nwkb4zz}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: ledger-d8nwkb4zz, controller: true}]
    spec: *ledger
    status:
      phase: Running
      conditions: [{type: Ready, status: "False", lastTransitionTime: "2025-09-08T07:30:00Z"}]
      containerStatuses: [{name: ledger, ready: false, restartCount: 41, state: {waiting: {reason: CrashLoopBackOff}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: ledger-d8nwkb4zz-rz94z
      namespace: payments
      labels: {app: ledger, pod-template-hash: d8nwkb4zz}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: ledger-d8nwkb4zz, controller: true}]
    spec: *ledger
    status:
      phase: Running
      conditions: [{type: Ready, status: "False", lastTransitionTime: "2025-09-08T07:30:00Z"}]
      containerStatuses: [{name: ledger, ready: false, restartCount: 44, state: {waiting: {reason: CrashLoopBackOff}}}]
  - apiVersion: v1
    kind: Service
    metadata: {name: ledger, namespace: payments}
    spec: {selector: {app: ledger}, ports: [{port: 80, targetPort: http}]}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate-2-9, namespace: payments}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: registry.example.com/payments/tools:1.6.0
              resources: {requests: {cpu: 500m, memory: 512Mi}}
    status:
      conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded, lastTransitionTime: "2025-09-08T07:30:00Z"}]
