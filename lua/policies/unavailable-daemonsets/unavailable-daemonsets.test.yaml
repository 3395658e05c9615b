policy: unavailable-daemonsets.yaml
cases:
  - name: matches a shortfall beyond what a rollout may take
    objects:
      - &set {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: manifest}, spec: {}}
      - {<<: *set, metadata: {name: whole}, status: {desiredNumberScheduled: 9, updatedNumberScheduled: 9, numberAvailable: 9}}
      - {<<: *set, metadata: {name: short}, status: {desiredNumberScheduled: 9, updatedNumberScheduled: 9, numberAvailable: 8}}
      - {<<: *set, metadata: {name: down}, status: {desiredNumberScheduled: 1}}
      - <<: *set
        metadata: {name: too-many}
        status: &rolling {desiredNumberScheduled: 9, updatedNumberScheduled: 4, numberAvailable: 7}
      - {<<: *set, metadata: {name: rolling}, spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 20%}}}, status: *rolling}
    matches:
      - {name: short, message: 8 of 9 available}
      - {name: down, message: 0 of 1 available}
      - {name: too-many, message: 7 of 9 available}
