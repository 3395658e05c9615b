policy: pending-pods.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: says what each Pod waits for
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: big, namespace: shop, creationTimestamp: "2026-01-01T11:00:00Z"}
        status:
          phase: Pending
          conditions:
            - {type: PodScheduled, status: "False", reason: Unschedulable}
      - apiVersion: v1
        kind: Pod
        metadata: {name: typo, namespace: shop, creationTimestamp: "2026-01-01T11:00:00Z"}
        status:
          phase: Pending
          containerStatuses:
            - {name: app, state: {waiting: {reason: ImagePullBackOff}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: slow, namespace: shop, creationTimestamp: "2026-01-01T11:00:00Z"}
        status:
          phase: Pending
          containerStatuses:
            - {name: app, state: {waiting: {reason: PodInitializing}}}
    matches:
      - {name: big, message: Unschedulable}
      - {name: typo, message: "app: ImagePullBackOff"}
      - {name: slow, message: not started}

  - name: leaves out Pods that are young, gated or running
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: young, namespace: shop, creationTimestamp: "2026-01-01T11:50:00Z"}
        status: {phase: Pending}
      - apiVersion: v1
        kind: Pod
        metadata: {name: gated, namespace: shop, creationTimestamp: "2026-01-01T11:00:00Z"}
        spec: {schedulingGates: [{name: example.com/quota}]}
        status: {phase: Pending}
      - apiVersion: v1
        kind: Pod
        metadata: {name: running, namespace: shop, creationTimestamp: "2026-01-01T11:00:00Z"}
        status: {phase: Running}
    matches: []

  - name: takes another waiting time
    now: 2026-01-01T12:00:00Z
    parameters: {pendingFor: 1m}
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, creationTimestamp: "2026-01-01T11:58:00Z"}, status: {phase: Pending}}
    matches:
      - {name: web, message: not started}

  - name: refuses what is not a duration
    parameters: {pendingFor: 15 minutes}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter pendingFor must be a duration such as 90s, 1h30m or 7d, not 15 minutes'
