policy: missing-readiness-probes.yaml
cases:
  - name: names the containers without a probe
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              initContainers: [{name: migrate}]
              containers:
                - {name: app, readinessProbe: {tcpSocket: {port: 80}}}
                - {name: proxy, livenessProbe: {tcpSocket: {port: 81}}}
    matches:
      - {name: web, message: proxy has no readiness probe}

  - name: leaves out what runs to completion
    objects:
      - {apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: {spec: {containers: [{name: app}]}}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {restartPolicy: Never, containers: [{name: app}]}}
    matches: []
