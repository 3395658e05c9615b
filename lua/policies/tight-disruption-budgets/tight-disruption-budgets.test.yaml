policy: tight-disruption-budgets.yaml
cases:
  - name: compares minAvailable with the autoscaler's minimum
    objects:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {replicas: 8, template: {metadata: {labels: {app: web}}}}
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: web, namespace: shop}
        spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 3, maxReplicas: 10}
      - &budget
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: equal, namespace: shop}
        spec: {minAvailable: 3, selector: &selector {matchLabels: {app: web}}}
      - {<<: *budget, metadata: {name: percent, namespace: shop}, spec: {minAvailable: 80%, selector: *selector}}
      - {<<: *budget, metadata: {name: below, namespace: shop}, spec: {minAvailable: 2, selector: *selector}}
      - {<<: *budget, metadata: {name: relative, namespace: shop}, spec: {maxUnavailable: 1, selector: *selector}}
    matches:
      - {name: equal, message: "minAvailable is 3, and autoscaling may leave 3"}
      - {name: percent, message: "minAvailable is 80%, and autoscaling may leave 3"}

  - name: leaves out a workload of fixed size, and a budget without a selector
    objects:
      - *web
      - {<<: *budget, spec: {minAvailable: 8, selector: *selector}}
      - {<<: *budget, metadata: {name: none, namespace: shop}, spec: {minAvailable: 8}}
    matches: []
