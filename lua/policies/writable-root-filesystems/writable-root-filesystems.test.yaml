policy: writable-root-filesystems.yaml
cases:
  - name: finds the field false or absent
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              initContainers: [{name: setup}]
              containers:
                - {name: app, securityContext: {readOnlyRootFilesystem: false}}
                - {name: proxy, securityContext: {readOnlyRootFilesystem: true}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: iis}
        spec: {os: {name: windows}, containers: [{name: app}]}
    matches:
      - {name: web, message: "setup has a writable root filesystem; app has a writable root filesystem"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
