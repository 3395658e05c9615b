policy: runtime-socket-mounts.yaml
cases:
  - name: finds a socket, and the folders above it
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: builder}
        spec:
          template:
            spec: {containers: [{name: app}], volumes: [{name: docker, hostPath: {path: /var/run/docker.sock}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: folder}
        spec: {containers: [{name: app}], volumes: [{name: host, hostPath: {path: /run//containerd/}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: root}
        spec: {containers: [{name: app}], volumes: [{name: host, hostPath: {path: /}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: elsewhere}
        spec: {containers: [{name: app}], volumes: [{name: host, hostPath: {path: /opt/k8s/containerd.sock}}]}
    matches:
      - {name: builder, message: "volume docker reaches a runtime socket through /var/run/docker.sock"}
      - {name: folder, message: "volume host reaches a runtime socket through /run//containerd/"}
      - {name: root, message: "volume host reaches a runtime socket through /"}
      - {name: elsewhere, message: "volume host reaches a runtime socket through /opt/k8s/containerd.sock"}

  - name: leaves out other paths
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: logs}
        spec: {containers: [{name: app}], volumes: [{name: host, hostPath: {path: /var/log}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: same-prefix}
        spec: {containers: [{name: app}], volumes: [{name: host, hostPath: {path: /run/contain}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: parent-of-link}
        spec: {containers: [{name: app}], volumes: [{name: host, hostPath: {path: /var}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: lock}
        spec: {containers: [{name: app}], volumes: [{name: host, hostPath: {path: /run/xtables.lock}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app}], volumes: [{name: scratch, emptyDir: {}}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}], volumes: [{name: host, hostPath: {path: /run}}]}
        status: {phase: Succeeded}
    matches: []

  - name: refuses a socket without its folder
    parameters: {sockets: [docker.sock]}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter sockets must list absolute paths of files, not docker.sock'
