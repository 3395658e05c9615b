policy: missing-priority-classes.yaml
cases:
  - name: matches what has no class and has not finished
    objects:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: []}}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: ranked}, spec: {priorityClassName: high}}
      - {apiVersion: v1, kind: Pod, metadata: {name: done}, spec: {containers: []}, status: {phase: Succeeded}}
    matches:
      - {name: web, message: no priorityClassName}
