policy: unspread-workloads.yaml
cases:
  - name: matches several replicas, fixed or autoscaled, without a rule
    objects:
      - &single {apiVersion: apps/v1, kind: Deployment, metadata: {name: single}, spec: {replicas: 1}}
      - {<<: *single, metadata: {name: scaled}}
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: scaled}
        spec: {scaleTargetRef: {kind: Deployment, name: scaled}, maxReplicas: 5}
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec: {replicas: 3, template: {spec: {topologySpreadConstraints: [], affinity: {podAntiAffinity: {}}}}}
      - <<: *single
        metadata: {name: spread}
        spec: {replicas: 3, template: {spec: {topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname}]}}}
      - <<: *single
        metadata: {name: apart}
        spec:
          replicas: 3
          template: {spec: {affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}}}
    matches:
      - {name: scaled, message: no topology spread constraint or Pod anti-affinity}
      - {name: db}

  - name: can judge a single replica too
    parameters: {fromReplicas: 1}
    objects: [*single]
    matches:
      - {name: single}

  - name: refuses a count of -2
    parameters: {fromReplicas: -2}
    objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}}]
    error: 'the parameter fromReplicas must be a whole number from 1 up, not -2'
