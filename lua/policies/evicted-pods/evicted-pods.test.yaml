policy: evicted-pods.yaml
cases:
  - name: gives the kubelet's reason, and leaves out other failures
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web}, status: {phase: Failed, reason: Evicted, message: Low on memory.}}
      - {apiVersion: v1, kind: Pod, metadata: {name: late}, status: {phase: Failed, reason: DeadlineExceeded}}
      - {apiVersion: v1, kind: Pod, metadata: {name: manifest}}
    matches:
      - {name: web, message: Low on memory.}
