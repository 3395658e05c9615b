policy: host-namespaces.yaml
cases:
  - name: names each shared namespace
    objects:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: agent}
        spec:
          template:
            spec: {hostNetwork: true, hostPID: true, hostIPC: true, containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {hostNetwork: false, containers: [{name: app}]}
    matches:
      - {name: agent, message: "hostNetwork is true; hostPID is true; hostIPC is true"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {hostPID: true, containers: [{name: app}]}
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
