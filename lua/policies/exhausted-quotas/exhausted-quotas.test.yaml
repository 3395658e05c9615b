policy: exhausted-quotas.yaml
cases:
  - name: names each resource at 90% or more, across units
    objects:
      - &team
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        status:
          hard: {pods: "10", requests.cpu: "2", requests.memory: 4Gi, services.nodeports: "0", secrets: "5"}
          used: {pods: "10", requests.cpu: 1800m, requests.memory: 3072Mi, services.nodeports: "0"}
      - {apiVersion: v1, kind: ResourceQuota, metadata: {name: manifest}, spec: {hard: {pods: "1"}}}
    matches:
      - {name: team, message: "pods: 10 of 10 used; requests.cpu: 1800m of 2 used"}

  - name: takes another percentage
    parameters: {usedPercent: 100}
    objects: [*team]
    matches:
      - {name: team, message: "pods: 10 of 10 used"}

  - name: refuses a fraction
    parameters: {usedPercent: 0.9}
    objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: any}}]
    error: 'the parameter usedPercent must be a percentage from 1 to 100, not 0.9'
