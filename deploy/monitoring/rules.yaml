# Every worker reports the same figures for its pool or for the whole fleet, so the rules take the max over workers.
# The series of the default pool have no `pool` label.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: moonsieve
spec:
  groups:
    - name: moonsieve
      rules:
        # The autoscaler reads these two.
        - record: moonsieve_backlog_jobs
          expr: sum by (namespace, pool) (max by (namespace, pool, queue) (moonsieve_queue_waiting_jobs))
        - record: moonsieve_pool_watched_clusters
          expr: max by (namespace, pool) (moonsieve_watched_clusters)
        # Only workers report this metric, and they do so even while Redis is down.
        - alert: MoonsieveNoWorkers
          expr: absent(moonsieve_active_jobs)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No worker is being scraped, so results may be getting old without failing.
        - alert: MoonsievePoolWithoutWorkers
          expr: max by (namespace, pool) (moonsieve_pool_workers) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: The {{ or $labels.pool "default" }} pool has clusters and no worker. See `moonsieve workers`.
        - alert: MoonsieveOverdueResults
          expr: max by (namespace) (moonsieve_overdue_results) > 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value }} results are overdue, and may no longer be true. `moonsieve status` names them."
        # Grouping by container keeps a controller that reaches Redis from hiding workers that do not.
        - alert: MoonsieveRedisDown
          expr: max by (namespace, container, pool) (moonsieve_redis_up) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No {{ $labels.container }}{{ with $labels.pool }} of the {{ . }} pool{{ end }} can reach Redis.
        - alert: MoonsieveRedisNotWritable
          expr: max by (namespace) (moonsieve_redis_writable) == 0
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: Redis is full or read-only, so no result can be saved.
        - alert: MoonsieveQueueBehind
          expr: max by (namespace, pool, queue) (moonsieve_queue_oldest_age_seconds) > 120
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Jobs wait for minutes in the {{ $labels.queue }} queue. Add workers to the {{ or $labels.pool "default" }} pool.
        - alert: MoonsieveRunsFailing
          expr: |
            sum by (namespace, pool) (rate(moonsieve_runs_total{status="Failed"}[15m]))
              / sum by (namespace, pool) (rate(moonsieve_runs_total[15m])) > 0.25
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Over a quarter of the runs fail. `moonsieve status` groups the failures by cause.
        - alert: MoonsieveStaleResults
          expr: max by (namespace) (moonsieve_stale_results) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} results have failed, and show the matches of an earlier run."
        - alert: MoonsieveReceiverDown
          expr: min by (namespace, receiver) (moonsieve_notification_receiver_up) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The receiver {{ $labels.receiver }} accepts no notification. The workers' log has the cause.
        - alert: MoonsievePolicyReportsFailing
          expr: sum by (namespace, pool) (rate(moonsieve_policy_report_errors_total[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Some PolicyReports cannot be written, and may be out of date. The workers' log names the cluster.
        # One event is enough, so there is no `for`. The three cases are a run that failed with WorkerLost, one that did
        # so before its worker was first scraped, and a worker that restarted within its Pod.
        - alert: MoonsieveWorkersLost
          expr: |
            count by (namespace, pool) (
              increase(moonsieve_errors_total{reason="WorkerLost"}[15m]) > 0
              or (moonsieve_errors_total{reason="WorkerLost"} > 0 unless moonsieve_errors_total{reason="WorkerLost"} offset 15m)
              or increase(moonsieve_jobs_taken_over_total[15m]) > 0
              or (changes(process_start_time_seconds[15m]) > 0 and on (namespace, pod) count_over_time(moonsieve_active_jobs[15m]))
            )
          labels: {severity: warning}
          annotations:
            summary: A worker or its sandbox processes died in the last 15 minutes. Check its log and its memory limit.
