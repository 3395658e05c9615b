apiVersion: moonsieve.dev/v1
kind: Exception
metadata:
  name: log-agent
spec:
  policies: [host-path-volumes]
  objects: [{kind: DaemonSet, namespace: platform, name: log-agent}]
  reason: The agent ships each node's logs, and mounts them read-only.
---
apiVersion: moonsieve.dev/v1
kind: Exception
metadata:
  name: branch-builds
spec:
  policies: [mutable-image-tags]
  clusters: [dev]
  objects: [{namespace: shop}]
  reason: The shop's development cluster follows the main branch on purpose.
