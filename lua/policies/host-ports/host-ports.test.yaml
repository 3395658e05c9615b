policy: host-ports.yaml
cases:
  - name: finds a hostPort other than 0
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: edge}
        spec: {containers: [{name: app, ports: [{containerPort: 80, hostPort: 8080}]}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, ports: [{containerPort: 80, hostPort: 0}, {containerPort: 81}]}]}
    matches:
      - {name: edge, message: "app takes host port 8080"}

  - name: counts every port of a template on the node's network, as its Pods will
    objects:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: agent}
        spec:
          template:
            spec: {hostNetwork: true, containers: [{name: app, ports: [{containerPort: 9100}]}]}
    matches:
      - {name: agent, message: "app takes host port 9100"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]}
        status: {phase: Succeeded}
    matches: []

  - name: refuses a malformed version
    parameters: {version: newest}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app}]}
    error: "the parameter version must be"
