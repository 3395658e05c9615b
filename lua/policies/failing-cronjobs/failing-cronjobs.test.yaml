policy: failing-cronjobs.yaml
cases:
  - name: matches a failure that no success has followed
    objects:
      - &report
        apiVersion: batch/v1
        kind: CronJob
        metadata: {name: report, uid: "1"}
        spec: {}
        status: {lastScheduleTime: "2026-01-01T11:00:00Z", lastSuccessfulTime: "2026-01-01T09:01:00Z"}
      - &failed
        apiVersion: batch/v1
        kind: Job
        metadata: {name: report-11, ownerReferences: &owner [{kind: CronJob, name: report, uid: "1"}]}
        status: {conditions: [{type: Failed, status: "True", lastTransitionTime: "2026-01-01T11:01:00Z"}]}
      - {<<: *report, metadata: {name: hopeless, uid: "2"}, status: {lastScheduleTime: "2026-01-01T11:00:00Z"}}
      - {<<: *failed, metadata: {name: hopeless-11, ownerReferences: [{kind: CronJob, name: hopeless, uid: "2"}]}}
      - {<<: *report, metadata: {name: sound, uid: "3"}}
      - {apiVersion: batch/v1, kind: CronJob, metadata: {name: manifest}}
    matches:
      - {name: report, message: "failing, and last succeeded at 2026-01-01T09:01:00Z"}
      - {name: hopeless, message: "failing, and has never succeeded"}

  - name: leaves out one that has recovered
    objects:
      - {<<: *report, status: {lastScheduleTime: "2026-01-01T12:00:00Z", lastSuccessfulTime: "2026-01-01T12:01:00Z"}}
      - *failed
    matches: []

  - name: leaves out one that is suspended
    objects: [{<<: *report, spec: {suspend: true}}, *failed]
    matches: []

  - name: can overlook a single failure
    parameters: {failures: 2}
    objects: [*report, *failed]
    matches: []

  - name: counts the failures since the last success
    parameters: {failures: 2}
    objects: [*report, *failed, {<<: *failed, metadata: {name: report-10, ownerReferences: *owner}}]
    matches:
      - {name: report}

  - name: refuses a count of 1.5
    parameters: {failures: 1.5}
    objects: [{apiVersion: batch/v1, kind: CronJob, metadata: {name: any}}]
    error: 'the parameter failures must be a whole number from 1 up, not 1.5'
