policy: missing-requests.yaml
cases:
  - name: names each container and what it lacks
    objects:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec:
          template:
            spec:
              initContainers:
                - {name: migrate}
              containers:
                - {name: app, resources: {requests: {cpu: 100m, memory: 1Gi}}}
                - {name: proxy, resources: {requests: {cpu: "0"}, limits: {cpu: 1, memory: 64Mi}}}
    matches:
      - {name: web, message: migrate has no cpu or memory request; proxy has no cpu request}

  - name: takes the resources to look for
    parameters: {resources: [memory]}
    objects: [*web]
    matches:
      - {name: web, message: migrate has no memory request}

  - name: accepts a request for the whole Pod, and leaves out finished Pods
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: shared}
        spec: {resources: {requests: {cpu: 1, memory: 1Gi}}, containers: [{name: app}]}
      - {apiVersion: v1, kind: Pod, metadata: {name: done}, spec: {containers: [{name: app}]}, status: {phase: Failed}}
    matches: []

  - name: refuses an empty list
    parameters: {resources: []}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter resources must list resources such as cpu, memory, ephemeral-storage, hugepages-2Mi or nvidia.com/gpu, not be empty'
