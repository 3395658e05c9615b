policy: overlapping-disruption-budgets.yaml
cases:
  - name: names the budgets that cover one workload
    objects:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {template: {metadata: {labels: {app: web}}}}
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {template: {metadata: {labels: {app: db}}}}}
      - &budget
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web, namespace: shop}
        spec: {selector: {matchLabels: {app: web}}}
      - {<<: *budget, metadata: {name: all, namespace: shop}, spec: {selector: {}}}
      - {<<: *budget, metadata: {name: none, namespace: shop}, spec: {}}
    matches:
      - {name: web, message: covered by all and web}

  - name: counts two manifests of one budget once
    objects:
      - *web
      - *budget
      - {<<: *budget, spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}}
    matches: []
