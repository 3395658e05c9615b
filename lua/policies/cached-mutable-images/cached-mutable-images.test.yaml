policy: cached-mutable-images.yaml
cases:
  - name: matches moving tags that a Node may have cached
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: cached}
        spec:
          containers:
            - {name: app, image: "nginx:stable"}
            - {name: proxy, image: envoy, imagePullPolicy: Never}
      - &sound
        apiVersion: v1
        kind: Pod
        metadata: {name: sound}
        spec:
          containers:
            - {name: default, image: nginx}
            - {name: always, image: "nginx:stable", imagePullPolicy: Always}
            - {name: version, image: "nginx:1.27"}
            - {name: digest, image: "nginx:stable@sha256:0a1b"}
            - {name: placeholder, image: $IMAGE}
    matches:
      - {name: cached, message: "app: nginx:stable is pulled IfNotPresent; proxy: envoy is pulled Never"}

  - name: can ask the same of version tags
    parameters: {pullEveryTag: true}
    objects: [*sound]
    matches:
      - {name: sound, message: "version: nginx:1.27 is pulled IfNotPresent"}
