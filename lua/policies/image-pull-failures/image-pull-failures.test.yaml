policy: image-pull-failures.yaml
cases:
  - name: names each container and its image
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        status:
          phase: Pending
          initContainerStatuses:
            - {name: setup, image: "tools:9", state: {waiting: {reason: ErrImagePull}}}
          containerStatuses: &failing
            - {name: app, image: "web:1.0", state: {waiting: {reason: ImagePullBackOff}}}
            - {name: proxy, image: "envoy:1", state: {waiting: {reason: PodInitializing}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: over}, status: {phase: Failed, containerStatuses: *failing}}
      - {apiVersion: v1, kind: Pod, metadata: {name: manifest}}
    matches:
      - {name: web, message: "setup cannot pull tools:9; app cannot pull web:1.0"}
