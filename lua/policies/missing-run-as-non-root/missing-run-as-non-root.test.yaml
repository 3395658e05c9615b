policy: missing-run-as-non-root.yaml
cases:
  - name: needs it on the Pod or on each container
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: mixed}
        spec:
          template:
            spec: {containers: [{name: app, securityContext: {runAsNonRoot: true}}, {name: proxy}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {securityContext: {runAsNonRoot: true}, containers: [{name: app}]}
    matches:
      - {name: mixed, message: "proxy does not set runAsNonRoot"}

  - name: finds false at either level, whatever the other says
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: pod-level}
        spec: {securityContext: {runAsNonRoot: false}, containers: [{name: app, securityContext: {runAsNonRoot: true}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: container-level}
        spec: {securityContext: {runAsNonRoot: true}, containers: [{name: app, securityContext: {runAsNonRoot: false}}]}
    matches:
      - {name: pod-level, message: "the Pod sets runAsNonRoot to false"}
      - {name: container-level, message: "app sets runAsNonRoot to false"}

  - name: judges a Pod in a user namespace before 1.35
    parameters: {version: "1.34"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: build}
        spec: {hostUsers: false, containers: [{name: app}]}
    matches:
      - {name: build, message: "app does not set runAsNonRoot"}

  - name: allows a Pod in a user namespace from 1.35
    parameters: {version: "1.35"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: build}
        spec: {hostUsers: false, containers: [{name: app}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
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
