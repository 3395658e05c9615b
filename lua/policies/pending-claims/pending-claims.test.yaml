policy: pending-claims.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: says why a claim has no volume
    objects:
      - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}}
      - &claim
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: stuck, namespace: shop, creationTimestamp: &old "2026-01-01T11:00:00Z"}
        spec: {storageClassName: fast}
        status: {phase: Pending}
      - {<<: *claim, metadata: {name: typo, namespace: shop, creationTimestamp: *old}, spec: {storageClassName: fats}}
      - {<<: *claim, metadata: {name: classless, namespace: shop, creationTimestamp: *old}, spec: {}}
      - {<<: *claim, metadata: {name: lost, namespace: shop}, status: {phase: Lost}}
      - {<<: *claim, metadata: {name: bound, namespace: shop, creationTimestamp: *old}, status: {phase: Bound}}
      - &new {<<: *claim, metadata: {name: new, namespace: shop, creationTimestamp: "2026-01-01T11:55:00Z"}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: manifest}}
    matches:
      - {name: stuck, message: no volume is bound}
      - {name: typo, message: "no volume is bound, and StorageClass fats does not exist"}
      - {name: classless, message: "no volume is bound, and it has no StorageClass"}
      - {name: lost, message: its volume is lost}

  - name: lets a claim wait for its first Pod
    objects:
      - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, volumeBindingMode: WaitForFirstConsumer}
      - *claim
      - <<: *claim
        metadata: {name: scheduled, creationTimestamp: *old, annotations: {volume.kubernetes.io/selected-node: node-1}}
    matches:
      - {name: scheduled, message: no volume is bound}

  - name: takes another waiting time
    parameters: {pendingFor: 1m}
    objects: [*new]
    matches:
      - {name: new, message: no volume is bound}

  - name: refuses what is not a duration
    parameters: {pendingFor: 15 minutes}
    objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: any}}]
    error: 'the parameter pendingFor must be a duration such as 90s, 1h30m or 7d, not 15 minutes'
