policy: missing-liveness-probes.yaml
cases:
  - name: names the containers without a probe
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          initContainers: [{name: migrate}]
          containers:
            - {name: app, livenessProbe: {tcpSocket: {port: 80}}}
            - {name: proxy, readinessProbe: {tcpSocket: {port: 81}}}
    matches:
      - {name: web, message: proxy has no liveness probe}

  - name: leaves out what runs to completion
    objects:
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: report}
        spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app}]}}}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {restartPolicy: OnFailure, containers: [{name: app}]}}
    matches: []
