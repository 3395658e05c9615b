apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: suggest, namespace: search}
    spec:
      replicas: 1
      selector: {matchLabels: {app: suggest}}
      template: &suggest-template
        metadata: {labels: {app: suggest}}
        spec: &suggest
          containers:
            - name: suggest
              image: registry.example.com/search/suggest:latest
              ports: [{name: http, containerPort: 8080}]
              readinessProbe: {httpGet: {path: /ready, port: http}}
    status: {availableReplicas: 1, conditions: [{type: Available, status: "True"}]}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: suggest-s5kzpjzzm
      namespace: search
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: suggest, controller: true}]
    spec: {replicas: 1, selector: {matchLabels: {app: suggest}}, template: *suggest-template}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: suggest-s5kzpjzzm-2cdnb
      namespace: search
      labels: {app: suggest, pod-template-hash: s5kzpjzzm}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: suggest-s5kzpjzzm, controller: true}]
    spec: *suggest
    status: {phase: Running}
  - apiVersion: v1
    kind: Service
    metadata: {name: suggest, namespace: search}
    spec: {selector: {app: suggest}, ports: [{port: 80, targetPort: web}]}
