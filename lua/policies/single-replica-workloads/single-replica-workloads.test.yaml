policy: single-replica-workloads.yaml
cases:
  - name: matches one replica, stated or not
    objects: &workloads
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: unset}, spec: {}}
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: one}, spec: {replicas: 1}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: two}, spec: {replicas: 2}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: stopped}, spec: {replicas: 0}}
    matches:
      - {name: unset, message: 1 replica}
      - {name: one, message: 1 replica}

  - name: takes a higher minimum
    parameters: {minReplicas: 3}
    objects: *workloads
    matches:
      - {name: unset}
      - {name: one}
      - {name: two, message: 2 replicas}

  - name: leaves out the one workload that an autoscaler scales
    objects:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: blog}, spec: {}}
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web, namespace: shop}, spec: {}}
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: scaler, namespace: shop}
        spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 5}
    matches:
      - {kind: Deployment, namespace: blog, name: web}
      - {kind: StatefulSet, namespace: shop, name: web}

  - name: refuses a count of 0
    parameters: {minReplicas: 0}
    objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}}]
    error: 'the parameter minReplicas must be a whole number from 1 up, not 0'
