policy: all-at-once-rollouts.yaml
cases:
  - name: matches Recreate, and a maxUnavailable that covers every replica
    objects:
      - &web {apiVersion: apps/v1, kind: Deployment, metadata: {name: default}, spec: {replicas: 3}}
      - {<<: *web, metadata: {name: single}, spec: {strategy: {type: Recreate}}}
      - {<<: *web, metadata: {name: recreate}, spec: {replicas: 3, strategy: {type: Recreate}}}
      - {<<: *web, metadata: {name: most}, spec: {replicas: 3, strategy: {rollingUpdate: {maxUnavailable: 99%}}}}
      - {<<: *web, metadata: {name: percent}, spec: {replicas: 3, strategy: {rollingUpdate: {maxUnavailable: 100%}}}}
      - {<<: *web, metadata: {name: count}, spec: {replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 2}}}}
    matches:
      - {name: recreate, message: Recreate stops all 3 replicas}
      - {name: percent, message: maxUnavailable 100% may stop all 3 replicas}
      - {name: count, message: maxUnavailable 2 may stop all 2 replicas}
