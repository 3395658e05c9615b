policy: crash-looping-pods.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: names the containers and init containers that are backing off
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        status:
          phase: Running
          containerStatuses:
            - {name: app, ready: false, restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}}
            - {name: proxy, ready: true, restartCount: 9, state: {running: {}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: db, namespace: shop}
        status:
          phase: Pending
          initContainerStatuses:
            - {name: migrate, ready: false, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}}
    matches:
      - {name: web, message: "crashing: app"}
      - {name: db, message: "crashing: migrate"}

  - name: sees a loop during an attempt
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        status:
          phase: Running
          containerStatuses:
            - name: app
              ready: false
              restartCount: 3
              state: {running: {}}
              lastState: {terminated: {exitCode: 137, finishedAt: "2026-01-01T11:55:00Z"}}
    matches:
      - {name: web}

  - name: leaves out old crashes, an init container that succeeded in the end, and Pods that are over or new
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: recovered, namespace: shop}
        status:
          phase: Running
          containerStatuses:
            - name: app
              ready: false
              restartCount: 7
              state: {running: {}}
              lastState: {terminated: {exitCode: 1, finishedAt: "2026-01-01T09:00:00Z"}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: initialised, namespace: shop}
        status:
          phase: Running
          initContainerStatuses:
            - name: migrate
              ready: false
              restartCount: 3
              state: {terminated: {exitCode: 0, finishedAt: "2026-01-01T11:59:00Z"}}
              lastState: {terminated: {exitCode: 1, finishedAt: "2026-01-01T11:58:00Z"}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: over, namespace: shop}
        status:
          phase: Failed
          containerStatuses:
            - {name: app, ready: false, restartCount: 6, state: {terminated: {exitCode: 1}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: new, namespace: shop}
    matches: []

  - name: takes other thresholds
    parameters: {restarts: 1, crashedWithin: 4h}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        status:
          containerStatuses:
            - {name: app, ready: false, restartCount: 1, lastState: {terminated: {exitCode: 1, finishedAt: "2026-01-01T09:00:00Z"}}}
    matches:
      - {name: web, message: "crashing: app"}

  - name: refuses a negative duration
    parameters: {crashedWithin: -1h}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter crashedWithin must be a duration such as 90s, 1h30m or 7d, not -1h'

  - name: refuses a count of -1
    parameters: {restarts: -1}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter restarts must be a whole number from 0 up, not -1'
