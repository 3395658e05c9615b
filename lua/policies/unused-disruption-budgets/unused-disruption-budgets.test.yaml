policy: unused-disruption-budgets.yaml
cases:
  - name: counts a workload without Pods, and a selector that is only partly right
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {replicas: 0, template: {metadata: {labels: {app: web}}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web, namespace: shop}
        spec: {selector: {matchLabels: {app: web}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: typo, namespace: shop}
        spec: {selector: {matchLabels: {app: web, tier: fornt}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: gone, namespace: shop}
        spec: {selector: {matchLabels: {app: gone}}}
    matches:
      - {name: gone, message: no Pod or workload has any label that it selects}

  - name: leaves alone a selector of everything, and labels that a controller adds
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {replicas: 0, template: {metadata: {labels: {app: web}}}}
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all, namespace: shop}, spec: {selector: {}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: primary, namespace: shop}
        spec: {selector: {matchLabels: {spilo-role: master}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: brokers, namespace: shop}
        spec: {selector: {matchLabels: {strimzi.io/cluster: main}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: counted, namespace: shop}
        spec: {selector: {matchLabels: {app: gone}}}
        status: {expectedPods: 1}
    matches: []

  - name: leaves alone the budget of Pods that are yet to be made
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {replicas: 0, template: {metadata: {labels: {app: web}}}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: main, namespace: shop}}
      - {apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: cart}}
      - {apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: gone, namespace: wiki}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: metrics, namespace: shop}
        spec: {selector: {matchLabels: {app.kubernetes.io/name: prometheus}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: cart, namespace: shop}
        spec: {selector: {matchLabels: {app: cart}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: early, namespace: blog}
        spec: {selector: {matchLabels: {app: blog}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: gone, namespace: shop}
        spec: {selector: {matchLabels: {app: gone}}}
    matches:
      - {name: gone}
