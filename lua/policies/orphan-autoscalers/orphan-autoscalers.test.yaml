policy: orphan-autoscalers.yaml
cases:
  - name: needs a target of that kind and name
    objects:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}}
      - &autoscaler
        apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: web, namespace: shop}
        spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
      - {<<: *autoscaler, metadata: {name: elsewhere, namespace: blog}}
      - <<: *autoscaler
        metadata: {name: other-kind, namespace: shop}
        spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: web}}
      - <<: *autoscaler
        metadata: {name: custom, namespace: shop}
        spec: {scaleTargetRef: {apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, name: db}}
    matches:
      - {name: elsewhere, message: Deployment web does not exist}
      - {name: other-kind, message: StatefulSet web does not exist}

  - name: leaves out files without any workload
    objects: [*autoscaler]
    matches: []

  - name: leaves out a namespace to which a HelmRelease in the files deploys
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: any}}
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: web, namespace: shop}
        spec: {scaleTargetRef: {kind: Deployment, name: web}}
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: web, namespace: blog}
        spec: {scaleTargetRef: {kind: Deployment, name: web}}
    matches:
      - {name: web, namespace: blog}
