policy: host-path-volumes.yaml
cases:
  - name: names the volume and its path
    objects:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: agent}
        spec:
          template:
            spec:
              containers: [{name: app}]
              volumes: [{name: logs, hostPath: {path: /var/log}}, {name: scratch, emptyDir: {}}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app}]}
    matches:
      - {name: agent, message: "volume logs is the host path /var/log"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}], volumes: [{name: logs, hostPath: {path: /var/log}}]}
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
