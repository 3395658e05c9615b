policy: fixed-size-autoscalers.yaml
cases:
  - name: compares the maximum with the minimum, which is 1 by default
    objects:
      - &roomy {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: roomy}, spec: {maxReplicas: 2}}
      - {<<: *roomy, metadata: {name: one}, spec: {maxReplicas: 1}}
      - {<<: *roomy, metadata: {name: pinned}, spec: {minReplicas: 4, maxReplicas: 4}}
    matches:
      - {name: one, message: minReplicas is 1 and maxReplicas is 1}
      - {name: pinned, message: minReplicas is 4 and maxReplicas is 4}
