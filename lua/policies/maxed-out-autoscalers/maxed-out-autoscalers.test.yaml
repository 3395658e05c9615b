policy: maxed-out-autoscalers.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: matches one that is held at its maximum, and not at its minimum
    objects:
      - &manifest {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: manifest}, spec: {maxReplicas: 5}}
      - <<: *manifest
        metadata: {name: busy}
        status: {conditions: [&limited {type: ScalingLimited, status: "True", reason: TooManyReplicas, lastTransitionTime: "2026-01-01T11:00:00Z"}]}
      - {<<: *manifest, metadata: {name: idle}, status: {conditions: [{<<: *limited, reason: TooFewReplicas}]}}
      - &spike
        <<: *manifest
        metadata: {name: spike}
        status: {conditions: [{<<: *limited, lastTransitionTime: "2026-01-01T11:58:00Z"}]}
    matches:
      - {name: busy, message: it wants more than its maximum of 5}

  - name: takes another waiting time
    parameters: {limitedFor: 1m}
    objects: [*spike]
    matches:
      - {name: spike}

  - name: refuses what is not a duration
    parameters: {limitedFor: 15 minutes}
    objects: [{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: any}}]
    error: 'the parameter limitedFor must be a duration such as 90s, 1h30m or 7d, not 15 minutes'
