policy: unhealthy-nodes.yaml
cases:
  - name: names each fault
    objects:
      - apiVersion: v1
        kind: Node
        metadata: {name: broken}
        status:
          conditions:
            - {type: Ready, status: "False"}
            - {type: MemoryPressure, status: "True"}
      - apiVersion: v1
        kind: Node
        metadata: {name: lost}
        status:
          conditions:
            - {type: Ready, status: "Unknown"}
            - {type: DiskPressure, status: "Unknown"}
      - apiVersion: v1
        kind: Node
        metadata: {name: full}
        status:
          conditions:
            - {type: Ready, status: "True"}
            - {type: DiskPressure, status: "True"}
    matches:
      - {name: broken, message: "not ready, MemoryPressure"}
      - {name: lost, message: not reporting}
      - {name: full, message: DiskPressure}

  - name: leaves out a cordoned Node that is well
    objects:
      - apiVersion: v1
        kind: Node
        metadata: {name: cordoned}
        spec: {unschedulable: true}
        status:
          conditions:
            - {type: Ready, status: "True"}
            - {type: DiskPressure, status: "False"}
    matches: []

  - name: tells a Node that has never reported from a manifest
    objects:
      - {apiVersion: v1, kind: Node, metadata: {name: silent}, status: {nodeInfo: {kubeletVersion: ""}}}
      - {apiVersion: v1, kind: Node, metadata: {name: manifest}}
    matches:
      - {name: silent, message: not reporting}
