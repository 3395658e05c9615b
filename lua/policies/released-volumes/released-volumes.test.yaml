policy: released-volumes.yaml
cases:
  - name: matches a Released volume, and none in another phase
    objects:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: kept}
        spec: {claimRef: {namespace: shop, name: data}}
        status: {phase: Released}
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: stuck}
        spec: {claimRef: {namespace: shop, name: logs}, persistentVolumeReclaimPolicy: Delete}
        status: {phase: Released}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: bound}, spec: {}, status: {phase: Bound}}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: spare}, spec: {}, status: {phase: Available}}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: unapplied}}
    matches:
      - {name: kept, message: "its claim shop/data is gone, and its reclaim policy is Retain"}
      - {name: stuck, message: "its claim shop/logs is gone, and its reclaim policy is Delete"}

  - name: leaves alone a volume that a new claim asks for
    objects:
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: wanted}, spec: {}, status: {phase: Released}}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: restored, namespace: shop}
        spec: {volumeName: wanted}
    matches: []

  - name: counts minAge from the release
    now: 2026-03-01T00:00:00Z
    parameters: {minAge: 7d}
    objects:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: old, creationTimestamp: "2025-01-01T00:00:00Z"}
        status: {phase: Released, lastPhaseTransitionTime: "2026-02-01T00:00:00Z"}
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: new, creationTimestamp: "2025-01-01T00:00:00Z"}
        status: {phase: Released, lastPhaseTransitionTime: "2026-02-28T00:00:00Z"}
    matches:
      - {name: old}
