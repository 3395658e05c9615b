policy: host-probes.yaml
cases:
  - name: finds the host of any probe or hook
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              containers:
                - name: app
                  livenessProbe: {httpGet: {host: a.example, port: 80}}
                  readinessProbe: {tcpSocket: {host: b.example, port: 80}}
                  startupProbe: {httpGet: {host: "", port: 80}}
                  lifecycle: {postStart: {httpGet: {host: c.example, port: 80}}, preStop: {tcpSocket: {host: d.example, port: 80}}}
    matches:
      - name: web
        message: >-
          livenessProbe of app calls a.example; readinessProbe of app calls b.example; postStart of app calls c.example;
          preStop of app calls d.example

  - name: allows it before 1.34
    parameters: {version: "1.33"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, livenessProbe: {httpGet: {host: db.example, port: 80}}}]}
    matches: []

  - name: follows the cluster's version by default
    kubernetesVersion: v1.33.5-gke.1200
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, livenessProbe: {httpGet: {host: db.example, port: 80}}}]}
    matches: []

  - name: prefers the parameter to the cluster's version
    kubernetesVersion: v1.33.5
    parameters: {version: "v1.34"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, livenessProbe: {httpGet: {host: db.example, port: 80}}}]}
    matches:
      - {name: web, message: "livenessProbe of app calls db.example"}

  - name: takes a patch version
    parameters: {version: "1.33.9"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, livenessProbe: {httpGet: {host: db.example, port: 80}}}]}
    matches: []

  - name: takes latest
    kubernetesVersion: v1.33.5
    parameters: {version: "latest"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, livenessProbe: {httpGet: {host: db.example, port: 80}}}]}
    matches:
      - {name: web, message: "livenessProbe of app calls db.example"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, livenessProbe: {httpGet: {host: db.example, port: 80}}}]}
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
