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
              image: registry.example.com/shop/storefront:4.13.0-rc2
              ports: [{name: http, containerPort: 8080}]
              readinessProbe: {httpGet: {path: /ready, port: http}}
              resources: {requests: {cpu: 100m, memory: 256Mi}}
    status: {availableReplicas: 0, conditions: [{type: Available, status: "False"}]}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: storefront-stmlfvtzr
      namespace: shop
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: storefront, controller: true}]
    spec: {replicas: 1, selector: {matchLabels: {app: storefront}}, template: *storefront-template}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: storefront-stmlfvtzr-tsbxt
      namespace: shop
      labels: {app: storefront, pod-template-hash: stmlfvtzr}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: storefront-stmlfvtzr, controller: true}]
    spec: *storefront
    status:
      phase: Pending
      containerStatuses:
        - {name: storefront, image: "registry.example.com/shop/storefront:4.13.0-rc2", state: {waiting: {reason: ImagePullBackOff}}}
  - apiVersion: v1
    kind: Service
    metadata: {name: storefront, namespace: shop}
    spec: {selector: {app: storefront}, ports: [{port: 80, targetPort: http}]}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: shop, namespace: shop}
    spec:
      rules:
        - host: staging.shop.example.com
          http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: frontend, port: {number: 80}}}}]}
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
