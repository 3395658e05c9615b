apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: failed-volumes
spec:
  description: |
    The PersistentVolume could not be deleted or recycled after its claim was removed.

    It cannot see a failure to attach or mount a volume, or a CSI driver's failure to delete one, which leaves it
    Released.
  remediation: >-
    Correct what the message names, or delete the storage by hand and then the PersistentVolume.
  severity: medium
  category: health
  resourceSelectors:
    - kind: PersistentVolume
      evaluate: |
        function evaluate(volume)
          local status = volume.status or {}
          return {matching = status.phase == "Failed", message = status.message or "it could not be reclaimed"}
        end
