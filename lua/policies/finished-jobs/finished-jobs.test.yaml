policy: finished-jobs.yaml
now: 2026-03-01T00:00:00Z
cases:
  - name: matches a Job that completed a week ago
    objects:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: old, namespace: shop}
        status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-02-22T00:00:00Z"}]}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: new, namespace: shop}
        status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-02-23T00:00:00Z"}]}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: failed, namespace: shop}
        status: {conditions: [{type: Failed, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]}
      - {apiVersion: batch/v1, kind: Job, metadata: {name: unapplied, namespace: shop}}
    matches:
      - {name: old, message: "completed at 2026-02-22T00:00:00Z"}

  - name: leaves alone a Job that something else removes, or would run again
    objects:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: nightly, namespace: shop, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: main, uid: "1"}]}
        status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: expiring, namespace: shop}
        spec: {ttlSecondsAfterFinished: 31536000}
        status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: migration, namespace: shop, labels: {kustomize.toolkit.fluxcd.io/name: apps}}
        status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]}
    matches: []

  - name: takes the time from finishedFor
    parameters: {finishedFor: 1h}
    objects:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: new, namespace: shop}
        status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-02-28T00:00:00Z"}]}
    matches:
      - {name: new}

  - name: names the parameter that is no duration
    parameters: {finishedFor: "7"}
    objects:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: import, namespace: shop}
        status: {completionTime: "2020-01-01T00:00:00Z", conditions: [{type: Complete, status: "True"}]}
    error: the parameter finishedFor must be a duration
