policy: restricted-volume-types.yaml
cases:
  - name: names each volume of another type
    objects:
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: files}
        spec:
          template:
            spec:
              containers: [{name: app}]
              volumes:
                - {name: share, nfs: {server: files, path: /}}
                - {name: data, persistentVolumeClaim: {claimName: data}}
                - {name: model, image: {reference: "registry.example/model:1"}}
                - {name: scratch}
                - {name: logs, hostPath: {path: /var/log}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app}]}
    matches:
      - {name: files, message: "volume share is of the type nfs"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}], volumes: [{name: share, nfs: {server: files, path: /}}]}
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
