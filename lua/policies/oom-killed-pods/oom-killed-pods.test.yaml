policy: oom-killed-pods.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: names the containers that were killed lately, restarted or not
    objects:
      - &web
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        status:
          containerStatuses:
            - {name: app, state: {running: {}}, lastState: {terminated: {reason: OOMKilled, finishedAt: "2026-01-01T11:30:00Z"}}}
            - {name: batch, state: {terminated: {reason: OOMKilled, finishedAt: "2026-01-01T11:59:00Z"}}}
            - {name: earlier, lastState: {terminated: {reason: OOMKilled, finishedAt: "2026-01-01T09:00:00Z"}}}
            - {name: crashed, lastState: {terminated: {reason: Error, finishedAt: "2026-01-01T11:59:00Z"}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: manifest}}
    matches:
      - {name: web, message: "out of memory: app, batch"}

  - name: takes a longer memory
    parameters: {killedWithin: 1d}
    objects: [*web]
    matches:
      - {name: web, message: "out of memory: app, batch, earlier"}

  - name: refuses a negative duration
    parameters: {killedWithin: -1h}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter killedWithin must be a duration such as 90s, 1h30m or 7d, not -1h'
