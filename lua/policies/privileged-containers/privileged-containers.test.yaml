policy: privileged-containers.yaml
cases:
  - name: finds init, ordinary and ephemeral containers
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: agent}
        spec:
          initContainers: [{name: setup, securityContext: {privileged: true}}]
          containers: [{name: app, securityContext: {privileged: true}}, {name: proxy, securityContext: {privileged: false}}]
          ephemeralContainers: [{name: debugger, securityContext: {privileged: true}}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app}]}
    matches:
      - {name: agent, message: "setup is privileged; app is privileged; debugger is privileged"}

  - name: judges a template, and counts a container that has no name
    objects:
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: backup}
        spec:
          jobTemplate:
            spec:
              template:
                spec: {containers: [{securityContext: {privileged: true}}]}
    matches:
      - {name: backup, message: "container 1 is privileged"}

  - name: sees a terminating Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: draining, deletionTimestamp: "2026-01-01T00:00:00Z"}
        spec: {containers: [{name: app, securityContext: {privileged: true}}]}
    matches:
      - {name: draining, message: "app is privileged"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, securityContext: {privileged: true}}]}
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
