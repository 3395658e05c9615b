apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: storefront, namespace: shop, labels: {team: shop}}
    spec:
      replicas: 1
      selector: {matchLabels: {app: storefront}}
      template: &storefront-template
        metadata: {labels: {app: storefront}}
        spec: &storefront
          containers:
            - name: storefront
              image: registry.example.com/shop/storefront:4.12.0
              ports: [{name: http, containerPort: 8080}]
              readinessProbe: {httpGet: {path: /ready, port: http}}
              resources: {requests: {cpu: 100m, memory: 256Mi}}
    status: {availableReplicas: 1, conditions: [{type: Available, status: "True"}]}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: storefront-x8ff8sbbp
      namespace: shop
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: storefront, controller: true}]
    spec: {replicas: 1, selector: {matchLabels: {app: storefront}}, template: *storefront-template}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: storefront-x8ff8sbbp-7nm8w
      namespace: shop
      labels: {app: storefront, pod-template-hash: x8ff8sbbp}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: storefront-x8ff8sbbp, controller: true}]
    spec: *storefront
    status: {phase: Running}
  - apiVersion: v1
    kind: Service
    metadata: {name: storefront, namespace: shop}
    spec: {selector: {app: storefront}, ports: [{port: 80, targetPort: http}]}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: default, namespace: shop}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: product-images, namespace: shop}
    spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 20Gi}}}
    status: {phase: Bound}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: storefront, namespace: shop}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: storefront}}}
