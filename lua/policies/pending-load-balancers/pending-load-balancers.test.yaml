policy: pending-load-balancers.yaml
now: 2026-01-01T12:00:00Z
cases:
  - name: matches an old load balancer without any address
    objects:
      - &service
        apiVersion: v1
        kind: Service
        metadata: {name: stuck, creationTimestamp: &old "2026-01-01T11:00:00Z"}
        spec: {type: LoadBalancer}
        status: {loadBalancer: {}}
      - {<<: *service, metadata: {name: served, creationTimestamp: *old}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
      - {<<: *service, metadata: {name: manual, creationTimestamp: *old}, spec: {type: LoadBalancer, externalIPs: [192.0.2.2]}}
      - {<<: *service, metadata: {name: internal, creationTimestamp: *old}, spec: {type: ClusterIP}}
      - {<<: *service, metadata: {name: generated, creationTimestamp: null}}
      - &new {<<: *service, metadata: {name: new, creationTimestamp: "2026-01-01T11:55:00Z"}}
    matches:
      - {name: stuck, message: no external address}

  - name: takes another waiting time
    parameters: {pendingFor: 1m}
    objects: [*new]
    matches:
      - {name: new}

  - name: refuses what is not a duration
    parameters: {pendingFor: 15 minutes}
    objects: [{apiVersion: v1, kind: Service, metadata: {name: any}}]
    error: 'the parameter pendingFor must be a duration such as 90s, 1h30m or 7d, not 15 minutes'
