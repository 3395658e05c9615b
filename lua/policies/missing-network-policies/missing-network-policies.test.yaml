policy: missing-network-policies.yaml
cases:
  - name: says which direction no policy applies to
    objects:
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: web, namespace: shop}
        spec: {podSelector: {matchLabels: {app: web}}}
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: db, namespace: shop}
        spec: {podSelector: {matchExpressions: [{key: app, operator: In, values: [db]}]}, egress: [{ports: [{port: 53}]}]}
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: cron, namespace: shop}
        spec: {podSelector: {matchLabels: {app: cron}}, policyTypes: [Egress]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop, labels: {app: web}}
        spec: {containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: db, namespace: shop, labels: {app: db}}
        spec: {containers: [{name: app}]}
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: cron, namespace: shop}
        spec:
          jobTemplate:
            spec:
              template:
                metadata: {labels: {app: cron}}
                spec: {containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: cache, namespace: shop, labels: {app: cache}}
        spec: {containers: [{name: app}]}
    matches:
      - {name: web, message: "no NetworkPolicy for egress"}
      - {name: cron, message: "no NetworkPolicy for ingress"}
      - {name: cache, message: "no NetworkPolicy for ingress; no NetworkPolicy for egress"}

  - name: counts a policy that denies everything, in its own namespace only
    objects:
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: deny, namespace: shop}
        spec: {podSelector: {}, policyTypes: [Ingress, Egress]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: unlabelled, namespace: shop}
        spec: {containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: blog, namespace: blog, labels: {app: blog}}
        spec: {containers: [{name: app}]}
    matches:
      - {name: blog, message: "no NetworkPolicy for ingress; no NetworkPolicy for egress"}

  - name: takes a policy without a namespace for a Pod with one only if it picks that Pod
    objects:
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: deny}
        spec: {podSelector: {}, policyTypes: [Ingress, Egress]}
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: web}
        spec: {podSelector: {matchLabels: {app: web}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop, labels: {app: web}}
        spec: {containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: anywhere}
        spec: {containers: [{name: app}]}
    matches:
      - {name: web, message: "no NetworkPolicy for egress"}

  - name: can ask for ingress alone
    parameters: {policyTypes: [Ingress]}
    objects:
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: deny, namespace: shop}
        spec: {podSelector: {}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop, labels: {app: web}}
        spec: {containers: [{name: app}]}
    matches: []

  - name: refuses another direction
    parameters: {policyTypes: [inbound]}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop, labels: {app: web}}
        spec: {containers: [{name: app}]}
    error: the parameter policyTypes must list Ingress, Egress or both

  - name: leaves out a Pod on the node's network
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: agent}
        spec: {hostNetwork: true, containers: [{name: app}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
