policy: blocking-disruption-budgets.yaml
cases:
  - name: matches what blocks at any size
    objects:
      - &budget {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: zero}, spec: {maxUnavailable: 0}}
      - {<<: *budget, metadata: {name: no-percent}, spec: {maxUnavailable: 0%}}
      - {<<: *budget, metadata: {name: all}, spec: {minAvailable: 100%}}
      - {<<: *budget, metadata: {name: some}, spec: {maxUnavailable: 1%}}
      - {<<: *budget, metadata: {name: unknown}, spec: {minAvailable: 3, selector: {matchLabels: {app: custom}}}}
    matches:
      - {name: zero, message: maxUnavailable is 0}
      - {name: no-percent, message: maxUnavailable is 0%}
      - {name: all, message: minAvailable is 100%}

  - name: compares minAvailable with the replicas of all that it selects, and rounds a percentage up
    objects:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec: {replicas: 3, template: {metadata: {labels: {app: web, tier: front}}}}
      - {<<: *web, metadata: {name: canary}, spec: {template: {metadata: {labels: {tier: front}}}}}
      - {<<: *budget, metadata: {name: count}, spec: {minAvailable: 3, selector: &selector {matchLabels: {app: web}}}}
      - {<<: *budget, metadata: {name: percent}, spec: {minAvailable: 70%, selector: *selector}}
      - {<<: *budget, metadata: {name: roomy}, spec: {minAvailable: 66%, selector: *selector}}
      - {<<: *budget, metadata: {name: both}, spec: {minAvailable: 3, selector: {matchLabels: {tier: front}}}}
    matches:
      - {name: count, message: "minAvailable is 3, and at most 3 run"}
      - {name: percent, message: "minAvailable is 70%, and at most 3 run"}

  - name: takes an autoscaled workload at its maximum
    objects:
      - *web
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: web}
        spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 5}
      - {<<: *budget, metadata: {name: three}, spec: {minAvailable: 3, selector: *selector}}
      - {<<: *budget, metadata: {name: five}, spec: {minAvailable: 5, selector: *selector}}
    matches:
      - {name: five, message: "minAvailable is 5, and at most 5 run"}

  - name: takes two manifests of one workload for alternatives
    objects:
      - *web
      - {<<: *web, spec: {replicas: 2, template: {metadata: {labels: {app: web}}}}}
      - {<<: *budget, metadata: {name: three}, spec: {minAvailable: 3, selector: *selector}}
    matches:
      - {name: three, message: "minAvailable is 3, and at most 3 run"}
