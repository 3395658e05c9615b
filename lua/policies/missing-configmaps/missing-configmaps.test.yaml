policy: missing-configmaps.yaml
cases:
  - name: follows volumes, projections, envFrom and env
    objects:
      - &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec:
          template:
            spec:
              volumes:
                - {name: one, configMap: {name: a}}
                - {name: two, projected: {sources: [{configMap: {name: b}}, {configMap: {name: a}}]}}
              initContainers:
                - {name: setup, envFrom: [{configMapRef: {name: c}}, {configMapRef: {name: settings}}]}
              containers:
                - {name: app, env: [{name: X, value: x}, {name: D, valueFrom: {configMapKeyRef: {name: d, key: k}}}]}
    matches:
      - name: web
        message: >-
          ConfigMap a does not exist; ConfigMap b does not exist; ConfigMap c does not exist; ConfigMap d does not exist

  - name: leaves out optional references, what the platform provides, and finished Pods
    objects:
      - *settings
      - apiVersion: v1
        kind: Pod
        metadata: {name: lenient, namespace: shop}
        spec:
          volumes:
            - {name: one, configMap: {name: extras, optional: true}}
            - {name: two, configMap: {name: kube-root-ca.crt}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: done, namespace: shop}
        spec: {volumes: [{name: one, configMap: {name: gone}}]}
        status: {phase: Succeeded}
    matches: []

  - name: leaves out files without any ConfigMap
    objects: [*web]
    matches: []

  - name: refuses a wildcard
    parameters: {providedConfigMaps: [istio-*]}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter providedConfigMaps must list exact names of ConfigMaps, not istio-*'

  - name: leaves out a namespace to which a HelmRelease in the files deploys
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: any}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {volumes: [{name: data, configMap: {name: web}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: blog}
        spec: {volumes: [{name: data, configMap: {name: web}}]}
    matches:
      - {name: web, namespace: blog}
