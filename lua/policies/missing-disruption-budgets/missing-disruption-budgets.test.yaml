policy: missing-disruption-budgets.yaml
cases:
  - name: needs a budget that selects the template in the same namespace
    objects:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {replicas: 2, template: {metadata: {labels: {app: web}}}}
      - {<<: *web, metadata: {name: web, namespace: blog}}
      - {<<: *web, metadata: {name: scaled, namespace: shop}, spec: {}}
      - &single {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: single, namespace: shop}, spec: {replicas: 1}}
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: scaled, namespace: shop}
        spec: {scaleTargetRef: {kind: Deployment, name: scaled}, maxReplicas: 5}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web, namespace: shop}
        spec: {selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
    matches:
      - {namespace: blog, name: web, message: no PodDisruptionBudget covers its Pods}
      - {name: scaled}

  - name: knows that an empty selector covers every Pod only since policy/v1
    objects:
      - *web
      - {<<: *web, metadata: {name: web, namespace: blog}}
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all, namespace: shop}, spec: {selector: {}}}
      - {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: none, namespace: blog}, spec: {selector: {}}}
    matches:
      - {namespace: blog, name: web}

  - name: can judge a single replica too
    parameters: {fromReplicas: 1}
    objects: [*single]
    matches:
      - {name: single}

  - name: refuses a count of -2
    parameters: {fromReplicas: -2}
    objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}}]
    error: 'the parameter fromReplicas must be a whole number from 1 up, not -2'
