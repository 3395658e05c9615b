policy: mismatched-selectors.yaml
cases:
  - name: compares each form of selector with the template's labels
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: sound}
        spec: {selector: {matchLabels: {app: web}}, template: &web {metadata: {labels: {app: web, tier: front}}}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: unset}, spec: {template: *web}}
      - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: typo}, spec: {selector: {matchLabels: {app: wbe}}, template: *web}}
      - {apiVersion: v1, kind: ReplicationController, metadata: {name: map}, spec: {selector: {app: db}, template: *web}}
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: unlabelled}
        spec: {selector: {matchExpressions: [{key: app, operator: Exists}]}, template: {spec: {containers: []}}}
    matches:
      - {name: typo, message: the template's labels do not match app=wbe}
      - {name: map, message: the template's labels do not match app=db}
      - {name: unlabelled, message: the template's labels do not match app Exists}
