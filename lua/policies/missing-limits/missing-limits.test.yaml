policy: missing-limits.yaml
cases:
  - name: names each container and what it lacks
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec:
          initContainers:
            - {name: migrate}
          containers:
            - {name: app, resources: {limits: {cpu: 500m, memory: 1Gi}}}
            - {name: proxy, resources: {limits: {cpu: "0", memory: 64Mi}}}
    matches:
      - {name: web, message: migrate has no cpu or memory limit; proxy has no cpu limit}

  - name: accepts a limit on the whole Pod, and leaves out ephemeral containers and finished Pods
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: shared, namespace: shop}
        spec:
          resources: {limits: {memory: 1Gi}}
          containers:
            - {name: app, resources: {limits: {cpu: 1}}}
          ephemeralContainers:
            - {name: debugger}
      - apiVersion: v1
        kind: Pod
        metadata: {name: done, namespace: shop}
        spec: {containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
