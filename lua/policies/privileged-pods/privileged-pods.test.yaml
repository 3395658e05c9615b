policy: privileged-pods.yaml
cases:
  - name: finds host namespaces, and privileged containers of every sort
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: agent, namespace: shop}
        spec:
          hostPID: true
          initContainers:
            - {name: sysctl, securityContext: {privileged: true}}
          containers:
            - {name: app}
          ephemeralContainers:
            - {name: debugger, securityContext: {privileged: true}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: windows, namespace: shop}
        spec:
          securityContext: {windowsOptions: {hostProcess: true}}
          containers:
            - {name: app}
    matches:
      - {name: agent, message: hostPID; sysctl is privileged; debugger is privileged}
      - {name: windows, message: app is privileged}

  - name: leaves out confined and finished Pods
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {hostNetwork: false, containers: [{name: app, securityContext: {privileged: false}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: done, namespace: shop}
        spec: {hostNetwork: true, containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []

  - name: judges the template of every built-in workload
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: deployment, namespace: shop}
        spec: &workload
          template:
            spec: {hostNetwork: true, initContainers: [{name: setup, securityContext: {privileged: true}}]}
      - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: replica-set, namespace: shop}, spec: *workload}
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: stateful-set, namespace: shop}, spec: *workload}
      - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: daemon-set, namespace: shop}, spec: *workload}
      - {apiVersion: v1, kind: ReplicationController, metadata: {name: controller, namespace: shop}, spec: *workload}
      - {apiVersion: batch/v1, kind: Job, metadata: {name: job, namespace: shop}, spec: *workload}
      - {apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-job, namespace: shop}, spec: {jobTemplate: {spec: *workload}}}
    matches:
      - {name: deployment, message: hostNetwork; setup is privileged}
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

  - name: sees a terminating Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: draining, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z"}
        spec: {hostPID: true, containers: [{name: app}]}
    matches:
      - {name: draining, message: hostPID}
