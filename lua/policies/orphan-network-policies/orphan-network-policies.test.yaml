policy: orphan-network-policies.yaml
cases:
  - name: matches a policy that selects neither a Pod nor a template
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {app: web}}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: api, namespace: shop}
        spec: {template: {metadata: {labels: {app: api}}}}
      - &policy
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: web, namespace: shop}
        spec: {podSelector: {matchLabels: {app: web}}}
      - {<<: *policy, metadata: {name: api, namespace: shop}, spec: {podSelector: {matchLabels: {app: api}}}}
      - {<<: *policy, metadata: {name: deny-all, namespace: empty}, spec: {podSelector: {}}}
      - <<: *policy
        metadata: {name: stores, namespace: shop}
        spec: {podSelector: {matchExpressions: [{key: app, operator: In, values: [db, cache]}]}}
    matches:
      - {name: stores, message: "no Pod matches app In (db,cache)"}

  - name: leaves out files without any Pod or workload
    objects: [*policy]
    matches: []

  - name: leaves out a namespace to which a HelmRelease in the files deploys
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: any}}
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: web, namespace: shop}
        spec: {podSelector: {matchLabels: {app: web}}}
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: web, namespace: blog}
        spec: {podSelector: {matchLabels: {app: web}}}
    matches:
      - {name: web, namespace: blog}
