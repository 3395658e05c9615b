policy: empty-replica-sets.yaml
cases:
  - name: matches only one without Pods or an owner
    objects:
      - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: empty, namespace: shop}, spec: {replicas: 0}}
      - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: running, namespace: shop}, spec: {replicas: 1}}
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: draining, namespace: shop}
        spec: {replicas: 0}
        status: {replicas: 1}
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: revision, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: main, uid: "1"}]}
        spec: {replicas: 0}
    matches:
      - {name: empty, message: it is scaled to zero and has no owner}

  - name: leaves alone one that a Deployment would adopt, or an autoscaler scales
    objects:
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: web-1, namespace: shop, labels: {app: web}}
        spec: {replicas: 0}
      - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: worker, namespace: shop}, spec: {replicas: 0}}
      - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: empty, namespace: shop}, spec: {replicas: 0}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {selector: {matchLabels: {app: web}}}
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: worker, namespace: shop}
        spec: {scaleTargetRef: {kind: ReplicaSet, name: worker}}
    matches:
      - {name: empty}
