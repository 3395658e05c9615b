apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 2
  maxReplicas: 10
  # This Deployment is the default pool, whose series have no `pool` label. For another, use `matchLabels: {pool: NAME}`.
  metrics:
    - type: External
      external:
        metric:
          name: moonsieve_backlog_jobs
          selector:
            matchExpressions: [{key: pool, operator: DoesNotExist}]
        # Twice a worker's --concurrency.
        target: {type: AverageValue, averageValue: "16"}
    - type: External
      external:
        metric:
          name: moonsieve_pool_watched_clusters
          selector:
            matchExpressions: [{key: pool, operator: DoesNotExist}]
        # A worker can hold 2,000, which leaves room for the watches of those that fail.
        target: {type: AverageValue, averageValue: "250"}
  behavior:
    # The watches of a worker that goes are listed afresh by another.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
