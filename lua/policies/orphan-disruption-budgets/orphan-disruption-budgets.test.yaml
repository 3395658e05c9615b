policy: orphan-disruption-budgets.yaml
cases:
  - name: matches a budget that selects nothing
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: agent, labels: {app: agent}}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {app: web}}}}}
      - &budget
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web}
        spec: {selector: {matchLabels: {app: web}}}
      - {<<: *budget, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}}}}
      - {<<: *budget, metadata: {name: all}, spec: {selector: {}}}
      - {<<: *budget, metadata: {name: none}, spec: {minAvailable: 1}}
      - {<<: *budget, metadata: {name: db}, spec: {selector: {matchExpressions: [{key: db, operator: Exists}]}}}
    matches:
      - {name: none, message: it has no selector}
      - {name: db, message: no Pod matches db Exists}

  - name: leaves out files without any Pod or workload
    objects: [*budget]
    matches: []

  - name: leaves out a namespace to which a HelmRelease in the files deploys
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: any}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web, namespace: shop}
        spec: {selector: {matchLabels: {app: web}}}
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web, namespace: blog}
        spec: {selector: {matchLabels: {app: web}}}
    matches:
      - {name: web, namespace: blog}
