policy: default-service-accounts.yaml
cases:
  - name: finds it named or implied
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: implied}
        spec:
          template:
            spec: {containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: named}
        spec: {serviceAccountName: default, containers: [{name: app}]}
    matches:
      - {name: implied, message: "runs as the default ServiceAccount"}
      - {name: named, message: "runs as the default ServiceAccount"}

  - name: leaves out Pods with another account, without a token, or static
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {serviceAccountName: web, containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: old-field}
        spec: {serviceAccount: web, containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: no-token}
        spec: {automountServiceAccountToken: false, containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: etcd-node-1, annotations: {kubernetes.io/config.mirror: "5d41402a"}}
        spec: {containers: [{name: app}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
