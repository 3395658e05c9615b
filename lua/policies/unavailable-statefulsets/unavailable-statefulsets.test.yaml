policy: unavailable-statefulsets.yaml
cases:
  - name: matches a shortfall, and allows one Pod for a rollout
    objects:
      - &set {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: manifest}, spec: {replicas: 3}, status: {replicas: 0}}
      - {<<: *set, metadata: {name: whole}, status: {observedGeneration: 1, readyReplicas: 3}}
      - {<<: *set, metadata: {name: short}, status: {observedGeneration: 1, readyReplicas: 2}}
      - {<<: *set, metadata: {name: stopped}, spec: {replicas: 0}, status: {observedGeneration: 1}}
      - <<: *set
        metadata: {name: rolling}
        status: &rolling {observedGeneration: 2, readyReplicas: 2, currentRevision: a, updateRevision: b}
      - {<<: *set, metadata: {name: manual}, spec: {replicas: 3, updateStrategy: {type: OnDelete}}, status: *rolling}
      - {<<: *set, metadata: {name: down}, spec: {}, status: {observedGeneration: 2, currentRevision: a, updateRevision: b}}
    matches:
      - {name: short, message: 2 of 3 ready}
      - {name: manual, message: 2 of 3 ready}
      - {name: down, message: 0 of 1 ready}
