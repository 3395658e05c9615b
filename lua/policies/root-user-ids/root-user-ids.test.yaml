policy: root-user-ids.yaml
cases:
  - name: finds it on the Pod and on a container
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: root}
        spec:
          template:
            spec: {securityContext: {runAsUser: 0}, containers: [{name: app, securityContext: {runAsUser: 0}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, securityContext: {runAsUser: 1000}}]}
    matches:
      - {name: root, message: "the Pod sets runAsUser to 0; app sets runAsUser to 0"}

  - name: judges a Pod in a user namespace before 1.35
    parameters: {version: "1.34"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: build}
        spec: {hostUsers: false, containers: [{name: app, securityContext: {runAsUser: 0}}]}
    matches:
      - {name: build, message: "app sets runAsUser to 0"}

  - name: allows a Pod in a user namespace from 1.35
    parameters: {version: "1.35"}
    objects:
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
        spec: {containers: [{name: app, securityContext: {runAsUser: 0}}]}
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
