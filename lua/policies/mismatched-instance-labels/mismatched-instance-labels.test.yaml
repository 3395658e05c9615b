policy: mismatched-instance-labels.yaml
cases:
  - name: compares the label with the name of what has no owner
    objects:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {app.kubernetes.io/instance: web}}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: api, labels: {app.kubernetes.io/instance: web}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: bare}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web-1, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: "1"}]}
    matches:
      - {name: api, message: app.kubernetes.io/instance is web}
      - {name: bare, message: app.kubernetes.io/instance is not set}
