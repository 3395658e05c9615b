policy: external-ip-services.yaml
cases:
  - name: names the addresses
    objects:
      - apiVersion: v1
        kind: Service
        metadata: {name: edge}
        spec: {externalIPs: [192.0.2.1, 192.0.2.2]}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec: {ports: [{port: 80}]}
    matches:
      - {name: edge, message: "takes the traffic to 192.0.2.1, 192.0.2.2"}

  - name: leaves out the allowed ones
    parameters: {allowedIPs: [192.0.2.1]}
    objects:
      - apiVersion: v1
        kind: Service
        metadata: {name: edge}
        spec: {externalIPs: [192.0.2.1]}
    matches: []

  - name: refuses a range
    parameters: {allowedIPs: ["2001:db8::1", 192.0.2.0/24]}
    objects: [{apiVersion: v1, kind: Service, metadata: {name: any}}]
    error: 'the parameter allowedIPs must list single IP addresses, not 192.0.2.0/24'
