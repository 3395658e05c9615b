policy: unavailable-deployments.yaml
cases:
  - name: finds too few replicas, none at all, and a stalled rollout
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: short, namespace: shop}
        spec: {replicas: 4}
        status:
          availableReplicas: 1
          conditions:
            - {type: Available, status: "False"}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: down, namespace: shop}
        spec: {replicas: 1}
        status:
          conditions:
            - {type: Available, status: "True"}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: stalled, namespace: shop}
        spec: {replicas: 2}
        status:
          availableReplicas: 2
          conditions:
            - {type: Available, status: "True"}
            - {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}
    matches:
      - {name: short, message: 1 of 4 available}
      - {name: down, message: 0 of 1 available}
      - {name: stalled, message: "2 of 2 available, and the rollout has stalled"}

  - name: leaves out a rollout within its budget, a Deployment scaled to zero, and a manifest
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: rolling, namespace: shop}
        spec: {replicas: 4}
        status:
          availableReplicas: 3
          conditions:
            - {type: Available, status: "True"}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: idle, namespace: shop}
        spec: {replicas: 0}
        status:
          conditions:
            - {type: Available, status: "True"}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: manifest, namespace: shop}
        spec: {}
    matches: []
