policy: unready-pods.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: names the containers that are not ready, or else the reason
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        status:
          phase: Running
          conditions: &unready [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T11:00:00Z"}]
          containerStatuses: [{name: app, ready: false}, {name: proxy, ready: true}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: gated}
        status:
          phase: Running
          conditions: [{type: Ready, status: "False", reason: ReadinessGatesNotReady, lastTransitionTime: "2026-01-01T11:00:00Z"}]
    matches:
      - {name: web, message: "not ready: app"}
      - {name: gated, message: ReadinessGatesNotReady}

  - name: leaves out Pods that are starting, partly done, over or only manifests
    objects:
      - &starting
        apiVersion: v1
        kind: Pod
        metadata: {name: starting}
        status: {phase: Running, conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T11:55:00Z"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: steps}
        spec: {restartPolicy: Never}
        status:
          phase: Running
          conditions: *unready
          containerStatuses: [{name: first, ready: false, state: {terminated: {exitCode: 0}}}, {name: second, ready: true}]
      - {apiVersion: v1, kind: Pod, metadata: {name: done}, status: {phase: Succeeded, conditions: *unready}}
      - {apiVersion: v1, kind: Pod, metadata: {name: manifest}}
    matches: []

  - name: takes another waiting time
    parameters: {unreadyFor: 2m}
    objects: [*starting]
    matches:
      - {name: starting, message: not ready}

  - name: refuses what is not a duration
    parameters: {unreadyFor: 15 minutes}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter unreadyFor must be a duration such as 90s, 1h30m or 7d, not 15 minutes'
