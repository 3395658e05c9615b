policy: root-containers.yaml
cases:
  - name: lets a container's setting replace the Pod's
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: overridden}
        spec:
          template:
            spec:
              securityContext: {runAsNonRoot: true}
              containers: [{name: app}, {name: proxy, securityContext: {runAsNonRoot: false}}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: setup}
        spec:
          securityContext: {runAsUser: 1000}
          initContainers: [{name: chown, securityContext: {runAsUser: 0}}]
          containers: [{name: app}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: bare}
        spec: {containers: [{name: app}]}
    matches:
      - {name: overridden, message: "proxy may run as root"}
      - {name: setup, message: "chown has the user 0"}
      - {name: bare, message: "app may run as root"}

  - name: leaves out Windows Pods and user namespaces
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: iis}
        spec: {os: {name: windows}, containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: build}
        spec: {hostUsers: false, containers: [{name: app, securityContext: {runAsUser: 0}}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
