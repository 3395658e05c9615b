policy: stuck-terminating.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: names the finalizers
    objects:
      - apiVersion: v1
        kind: Namespace
        metadata: {name: old, deletionTimestamp: "2026-01-01T00:00:00Z"}
        spec: {finalizers: [kubernetes]}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [kubernetes.io/pvc-protection]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: on-a-lost-node, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z"}
    matches:
      - {name: old, message: held by kubernetes}
      - {name: data, message: held by kubernetes.io/pvc-protection}
      - {name: on-a-lost-node, message: no finalizer holds it}

  - name: leaves out what is not being deleted, was just deleted, or is in its grace period
    objects:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data, namespace: shop, finalizers: [kubernetes.io/pvc-protection]}
      - apiVersion: v1
        kind: Service
        metadata: {name: recent, namespace: shop, deletionTimestamp: "2026-01-01T11:50:00Z"}
      - apiVersion: v1
        kind: Pod
        metadata: {name: draining, namespace: shop, deletionTimestamp: "2026-01-01T13:00:00Z"}
    matches: []

  - name: takes another waiting time
    now: 2026-01-01T12:00:00Z
    parameters: {terminatingFor: 1m}
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, deletionTimestamp: "2026-01-01T11:58:00Z"}}
    matches:
      - {name: web, message: no finalizer holds it}

  - name: refuses what is not a duration
    parameters: {terminatingFor: 15 minutes}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter terminatingFor must be a duration such as 90s, 1h30m or 7d, not 15 minutes'
