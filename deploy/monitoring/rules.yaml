apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: moonsieve
spec:
  groups:
    - name: moonsieve
      rules:
        # Every worker reports the queues of the whole fleet, hence the max. The autoscaler reads this.
        - record: moonsieve_backlog_jobs
          expr: sum by (namespace) (max by (namespace, queue) (moonsieve_queue_waiting_jobs))
        - alert: MoonsieveNoWorkers
          expr: absent(moonsieve_redis_up)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No worker is being scraped, so results may be getting old without failing.
        - alert: MoonsieveRedisDown
          expr: max by (namespace) (moonsieve_redis_up) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No worker can reach Redis.
        - alert: MoonsieveQueueBehind
          expr: max by (namespace, queue) (moonsieve_queue_oldest_age_seconds) > 120
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Jobs wait for minutes in the {{ $labels.queue }} queue. Add workers.
        - alert: MoonsieveRunsFailing
          expr: |
            sum by (namespace) (rate(moonsieve_runs_total{status="Failed"}[15m]))
              / sum by (namespace) (rate(moonsieve_runs_total[15m])) > 0.25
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
        - alert: MoonsieveWorkersLost
          expr: sum by (namespace) (rate(moonsieve_errors_total{reason="WorkerLost"}[15m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Workers or their sandbox processes keep dying in mid-run. Check the memory limit.
