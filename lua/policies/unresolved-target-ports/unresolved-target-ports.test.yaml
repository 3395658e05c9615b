policy: unresolved-target-ports.yaml
cases:
  - name: needs a port of that name and protocol
    objects:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec:
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: app, ports: [{name: http, containerPort: 8080}]}, {name: helper}]}
      - apiVersion: v1
        kind: Service
        metadata: {name: web, namespace: shop}
        spec:
          selector: {app: web}
          ports:
            - {port: 80, targetPort: http}
            - {port: 81, targetPort: 9999}
            - {port: 443, targetPort: https}
            - {port: 80, targetPort: http, protocol: UDP}
    matches:
      - {name: web, message: no container has a TCP port named https; no container has a UDP port named http}

  - name: accepts a port that only a Pod has, and leaves out Services that select nothing
    objects:
      - *web
      - apiVersion: v1
        kind: Pod
        metadata: {name: web-1, namespace: shop, labels: {app: web}}
        spec: {containers: [{name: injected, ports: [{name: mesh, containerPort: 15090}]}]}
      - apiVersion: v1
        kind: Service
        metadata: {name: mesh, namespace: shop}
        spec: {selector: {app: web}, ports: &ports [{port: 80, targetPort: mesh}]}
      - {apiVersion: v1, kind: Service, metadata: {name: orphan, namespace: shop}, spec: {selector: {app: gone}, ports: *ports}}
      - {apiVersion: v1, kind: Service, metadata: {name: manual, namespace: shop}, spec: {ports: *ports}}
    matches: []
