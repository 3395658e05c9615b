policy: node-port-services.yaml
cases:
  - name: names the ports, where they are known
    objects:
      - apiVersion: v1
        kind: Service
        metadata: {name: live}
        spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}, {port: 443, nodePort: 30443}]}
      - apiVersion: v1
        kind: Service
        metadata: {name: manifest}
        spec: {type: NodePort, ports: [{port: 80}]}
    matches:
      - {name: live, message: "every node opens 30080, 30443"}
      - {name: manifest, message: "every node opens a port"}

  - name: leaves out other types, and cert-manager's solvers
    objects:
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec: {ports: [{port: 80}]}
      - apiVersion: v1
        kind: Service
        metadata: {name: edge}
        spec: {type: LoadBalancer, ports: [{port: 80, nodePort: 30080}]}
      - apiVersion: v1
        kind: Service
        metadata: {name: solver, labels: {acme.cert-manager.io/http01-solver: "true"}}
        spec: {type: NodePort, ports: [{port: 8089}]}
    matches: []
