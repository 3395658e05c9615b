policy: mutable-image-tags.yaml
cases:
  - name: does not take a registry's port for a tag
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec:
          containers:
            - {name: app, image: "registry.example.com:5000/web"}
            - {name: proxy, image: "localhost:5000/proxy:1.4.2"}
    matches:
      - {name: web, message: "app: registry.example.com:5000/web can move"}

  - name: looks at init containers, ephemeral containers and image volumes
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec:
          initContainers:
            - {name: setup, image: "busybox:latest-arm64"}
          containers:
            - {name: app, image: "web:2.0.1"}
          ephemeralContainers:
            - {name: debugger, image: busybox}
          volumes:
            - {name: model, image: {reference: "model:main"}}
    matches:
      - {message: "setup: busybox:latest-arm64 can move; debugger: busybox can move; model: model:main can move", name: web}

  - name: looks into the templates of workloads that have no Pod
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: idle, namespace: shop}
        spec: {replicas: 0, template: {spec: {containers: [{name: app, image: "nginx:stable"}]}}}
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: nightly, namespace: shop}
        spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app, image: report}]}}}}}
    matches:
      - {name: idle}
      - {name: nightly}

  - name: accepts a digest and a commit
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec:
          containers:
            - {name: app, image: "nginx:latest@sha256:4c0fdaa84c0fdaa84c0fdaa84c0fdaa84c0fdaa84c0fdaa84c0fdaa84c0fdaa8"}
            - {name: proxy, image: "proxy:deadbee"}
    matches: []

  - name: reports a malformed reference, and goes on
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {containers: [{name: app, image: "$IMAGE"}]}
    matches:
      - {name: web, message: "app: $IMAGE is not an image reference"}

  - name: judges the template of every built-in workload
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: deployment, namespace: shop}
        spec: &workload
          template:
            spec: {initContainers: [{name: setup, image: busybox}]}
      - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: replica-set, namespace: shop}, spec: *workload}
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: stateful-set, namespace: shop}, spec: *workload}
      - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: daemon-set, namespace: shop}, spec: *workload}
      - {apiVersion: v1, kind: ReplicationController, metadata: {name: controller, namespace: shop}, spec: *workload}
      - {apiVersion: batch/v1, kind: Job, metadata: {name: job, namespace: shop}, spec: *workload}
      - {apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-job, namespace: shop}, spec: {jobTemplate: {spec: *workload}}}
    matches:
      - {name: deployment, message: "setup: busybox can move"}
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
