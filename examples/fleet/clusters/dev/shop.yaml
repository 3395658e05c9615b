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
              image: registry.example.com/shop/storefront:main
              ports: [{name: http, containerPort: 8080}]
              readinessProbe: {httpGet: {path: /ready, port: http}}
              env: [{name: DATABASE_PASSWORD, value: tr0ub4dor-and-3}]
    status: {availableReplicas: 1, conditions: [{type: Available, status: "True"}]}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: storefront-kjwdsfpc6
      namespace: shop
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: storefront, controller: true}]
    spec: {replicas: 1, selector: {matchLabels: {app: storefront}}, template: *storefront-template}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: storefront-kjwdsfpc6-9jnws
      namespace: shop
      labels: {app: storefront, pod-template-hash: kjwdsfpc6}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: storefront-kjwdsfpc6, controller: true}]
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
