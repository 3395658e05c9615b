apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: evicted-pods
spec:
  description: |
    The Pod was evicted by its kubelet, because the Node ran short of something or the Pod exceeded a storage limit.

    It cannot see an eviction through the API, as by a drain, which deletes the Pod. An evicted Pod is reported until it
    is deleted.
  remediation: >-
    Set requests and limits that reflect what the Pod uses, or relieve the Node. Then delete the Pod.
  severity: low
  category: health
  resourceSelectors:
    - kind: Pod
      evaluate: |
        function evaluate(pod)
          local status = pod.status or {}
          return {matching = status.phase == "Failed" and status.reason == "Evicted", message = status.message or "evicted"}
        end
