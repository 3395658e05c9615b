policy: unsafe-sysctls.yaml
cases:
  - name: finds a sysctl that is never safe
    objects:
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: queue}
        spec:
          template:
            spec: {containers: [{name: app}], securityContext: {sysctls: [{name: kernel.msgmax, value: "65536"}]}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: tuned}
        spec:
          containers: [{name: app}]
          securityContext:
            sysctls:
              - {name: net.ipv4.tcp_syncookies, value: "1"}
              - {name: net.ipv4.ip_local_reserved_ports, value: "9000"}
              - {name: net.ipv4.tcp_fin_timeout, value: "30"}
              - {name: net.ipv4.tcp_rmem, value: "4096 87380 6291456"}
              - {name: net.ipv4.tcp_notsent_lowat, value: "16384"}
    matches:
      - {name: queue, message: "kernel.msgmax is not a safe sysctl"}

  - name: says which version made a sysctl safe
    parameters: {version: "1.29"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: tuned}
        spec:
          containers: [{name: app}]
          securityContext:
            sysctls:
              - {name: net.ipv4.tcp_syncookies, value: "1"}
              - {name: net.ipv4.ip_local_reserved_ports, value: "9000"}
              - {name: net.ipv4.tcp_fin_timeout, value: "30"}
              - {name: net.ipv4.tcp_rmem, value: "4096 87380 6291456"}
              - {name: net.ipv4.tcp_notsent_lowat, value: "16384"}
    matches:
      - {name: tuned, message: "net.ipv4.tcp_rmem is safe only from 1.32; net.ipv4.tcp_notsent_lowat is safe only from 1.37"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}], securityContext: {sysctls: [{name: kernel.msgmax, value: "65536"}]}}
        status: {phase: Succeeded}
    matches: []

  - name: refuses a malformed version
    parameters: {version: newest}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app}]}
    error: "the parameter version must be"
