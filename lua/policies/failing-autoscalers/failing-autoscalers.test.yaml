policy: failing-autoscalers.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: gives the reason of a lasting failure
    objects:
      - &manifest {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: manifest}}
      - <<: *manifest
        metadata: {name: no-target}
        status: {conditions: [{type: AbleToScale, status: "False", reason: FailedGetScale, lastTransitionTime: &old "2026-01-01T11:00:00Z"}]}
      - <<: *manifest
        metadata: {name: stopped}
        status: {conditions: [{type: ScalingActive, status: "False", reason: ScalingDisabled, lastTransitionTime: *old}]}
      - &new
        <<: *manifest
        metadata: {name: new}
        status:
          conditions:
            - {type: AbleToScale, status: "True", lastTransitionTime: *old}
            - {type: ScalingActive, status: "False", reason: FailedGetResourceMetric, lastTransitionTime: "2026-01-01T11:58:00Z"}
    matches:
      - {name: no-target, message: FailedGetScale}

  - name: takes another waiting time
    parameters: {failingFor: 1m}
    objects: [*new]
    matches:
      - {name: new, message: FailedGetResourceMetric}

  - name: refuses what is not a duration
    parameters: {failingFor: 15 minutes}
    objects: [{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: any}}]
    error: 'the parameter failingFor must be a duration such as 90s, 1h30m or 7d, not 15 minutes'
