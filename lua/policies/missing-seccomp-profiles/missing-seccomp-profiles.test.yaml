policy: missing-seccomp-profiles.yaml
cases:
  - name: needs one on the Pod or on each container
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: mixed}
        spec:
          template:
            spec: {containers: [{name: app, securityContext: {seccompProfile: {type: RuntimeDefault}}}, {name: proxy}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}, containers: [{name: app}]}
    matches:
      - {name: mixed, message: "proxy has no seccomp profile"}

  - name: allows a Windows Pod from 1.25
    parameters: {version: "1.25"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: iis}
        spec: {os: {name: windows}, containers: [{name: app}]}
    matches: []

  - name: judges a Windows Pod like any other before 1.25
    parameters: {version: "1.24"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: iis}
        spec: {os: {name: windows}, containers: [{name: app}]}
    matches:
      - {name: iis, message: "app has no seccomp profile"}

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
