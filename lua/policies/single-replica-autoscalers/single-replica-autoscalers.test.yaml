policy: single-replica-autoscalers.yaml
cases:
  - name: matches a minimum of one, stated or not
    objects:
      - &two {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: two}, spec: {minReplicas: 2}}
      - {<<: *two, metadata: {name: one}, spec: {minReplicas: 1}}
      - {<<: *two, metadata: {name: unset}, spec: {maxReplicas: 5}}
    matches:
      - {name: one, message: it may scale down to 1}
      - {name: unset, message: it may scale down to 1}

  - name: takes a higher minimum
    parameters: {minReplicas: 3}
    objects: [*two]
    matches:
      - {name: two, message: it may scale down to 2}

  - name: refuses a count of 0
    parameters: {minReplicas: 0}
    objects: [{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: any}}]
    error: 'the parameter minReplicas must be a whole number from 1 up, not 0'
