apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric: {name: moonsieve_backlog_jobs}
        # Twice a worker's --concurrency.
        target: {type: AverageValue, averageValue: "16"}
  behavior:
    # The watches of a worker that goes are listed afresh by another.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
