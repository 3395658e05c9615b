policy: failed-volumes.yaml
cases:
  - name: matches only the phase Failed
    objects:
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: failed}, status: {phase: Failed, message: The disk is in use.}}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: released}, status: {phase: Released}}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: manifest}}
    matches:
      - {name: failed, message: The disk is in use.}
