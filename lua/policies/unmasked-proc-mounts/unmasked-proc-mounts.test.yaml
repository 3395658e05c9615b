policy: unmasked-proc-mounts.yaml
cases:
  - name: finds any procMount but Default
    objects:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: build}
        spec:
          template:
            spec: {containers: [{name: app, securityContext: {procMount: Unmasked}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, securityContext: {procMount: Default}}]}
    matches:
      - {name: build, message: "app has procMount Unmasked"}

  - name: forbids it in a user namespace before 1.35
    parameters: {version: "1.34"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: build}
        spec: {hostUsers: false, containers: [{name: app, securityContext: {procMount: Unmasked}}]}
    matches:
      - {name: build, message: "app has procMount Unmasked"}

  - name: allows it in a user namespace from 1.35
    parameters: {version: "1.35"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: build}
        spec: {hostUsers: false, containers: [{name: app, securityContext: {procMount: Unmasked}}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, securityContext: {procMount: Unmasked}}]}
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
