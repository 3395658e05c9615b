policy: disallowed-registries.yaml
cases:
  - name: finds only the denied registries by default
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: old}
        spec:
          template:
            spec: {containers: [{name: app, image: "k8s.gcr.io/pause:3.2"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, image: "nginx:1.27"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: placeholder}
        spec: {containers: [{name: app, image: "${IMAGE}"}]}
    matches:
      - {name: old, message: "app: k8s.gcr.io/pause is from a denied registry"}

  - name: allows whole hosts and whole path segments
    parameters: {allowedRegistries: [registry.example, docker.io/library/]}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: own}
        spec: {containers: [{name: app, image: "registry.example/shop/web:1"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: official}
        spec: {containers: [{name: app, image: "nginx:1.27"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: lookalike-host}
        spec: {containers: [{name: app, image: "registry.example.evil.test/web:1"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: lookalike-path}
        spec: {containers: [{name: app, image: "docker.io/library-fan/web:1"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: placeholder}
        spec: {containers: [{name: app, image: "${IMAGE}"}]}
    matches:
      - {name: lookalike-host, message: "app: registry.example.evil.test/web is not from an allowed registry"}
      - {name: lookalike-path, message: "app: docker.io/library-fan/web is not from an allowed registry"}
      - {name: placeholder, message: "app: ${IMAGE} is not a valid image name"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, image: "k8s.gcr.io/pause:3.2"}]}
        status: {phase: Succeeded}
    matches: []

  - name: refuses a URL
    parameters: {deniedRegistries: ["https://ghcr.io"]}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter deniedRegistries must list registries such as docker.io or ghcr.io/acme, not https://ghcr.io'

  - name: refuses a wildcard
    parameters: {deniedRegistries: ["*.example.com"]}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter deniedRegistries must list registries such as docker.io or ghcr.io/acme, not *.example.com'

  - name: refuses a path without a host
    parameters: {deniedRegistries: ["bitnami"]}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter deniedRegistries must list registries such as docker.io or ghcr.io/acme, not bitnami'
