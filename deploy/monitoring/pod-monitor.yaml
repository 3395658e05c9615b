apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  podMetricsEndpoints:
    - {port: http, interval: 30s}
---
# The controller goes on reporting overdue results and empty pools when no worker is left to.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: controller
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: controller}
  podMetricsEndpoints:
    - {port: http, interval: 30s}
