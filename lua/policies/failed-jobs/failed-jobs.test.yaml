policy: failed-jobs.yaml
cases:
  - name: gives the reason
    objects:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: import, namespace: shop}
        status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}
    matches:
      - {name: import, message: BackoffLimitExceeded}

  - name: leaves out Jobs that are retrying, or succeeded after failures
    objects:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: retrying, namespace: shop}
        status: {active: 1, failed: 2}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: done, namespace: shop}
        status: {failed: 2, conditions: [{type: Complete, status: "True"}]}
    matches: []
