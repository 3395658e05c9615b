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

  - name: judges the template of every built-in workload
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: deployment, namespace: shop}
        spec: &workload
          template:
            spec: {initContainers: [{name: setup, resources: {limits: {cpu: 1}}}]}
      - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: replica-set, namespace: shop}, spec: *workload}
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: stateful-set, namespace: shop}, spec: *workload}
      - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: daemon-set, namespace: shop}, spec: *workload}
      - {apiVersion: v1, kind: ReplicationController, metadata: {name: controller, namespace: shop}, spec: *workload}
      - {apiVersion: batch/v1, kind: Job, metadata: {name: job, namespace: shop}, spec: *workload}
      - {apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-job, namespace: shop}, spec: {jobTemplate: {spec: *workload}}}
    matches:
      - {name: deployment, message: setup has no memory limit}
      - {name: replica-set}
      - {name: stateful-set}
      - {name: daemon-set}
      - {name: controller}
      - {name: job}
      - {name: cron-job}

  - name: leaves out a Deployment's old ReplicaSets, and no others
    objects:
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: old, namespace: shop, ownerReferences: &web [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "1"}]}
        spec: {<<: *workload, replicas: 0}
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: running, namespace: shop, ownerReferences: *web}
        spec: {<<: *workload, replicas: 1}
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: standalone, namespace: shop}
        spec: {<<: *workload, replicas: 0}
    matches:
      - {name: running}
      - {name: standalone}

  - name: takes the resources to look for
    parameters: {resources: [memory]}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {containers: [{name: app, resources: {limits: {memory: 1Gi}}}, {name: proxy}]}
    matches:
      - {name: web, message: proxy has no memory limit}

  - name: refuses an unknown resource
    parameters: {resources: [ephemeral-storage, hugepages-1Gi, example.com/fpga, cpus]}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter resources must list resources such as cpu, memory, ephemeral-storage, hugepages-2Mi or nvidia.com/gpu, not cpus'
