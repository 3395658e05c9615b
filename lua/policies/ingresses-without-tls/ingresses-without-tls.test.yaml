policy: ingresses-without-tls.yaml
cases:
  - name: finds an Ingress without TLS, and the hosts that TLS leaves out
    objects:
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: plain}
        spec: {rules: [{host: shop.example}]}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: partly}
        spec:
          tls: [{secretName: shop, hosts: [shop.example, "*.shop.example"]}]
          rules: [{host: shop.example}, {host: www.shop.example}, {host: a.b.shop.example}, {host: blog.example}, {host: blog.example}]
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: any-host}
        spec: {tls: [{secretName: shop}], rules: [{host: shop.example}, {}]}
    matches:
      - {name: plain, message: "no TLS"}
      - {name: partly, message: "no TLS for a.b.shop.example, blog.example"}

  - name: leaves out TLS that an annotation sets up, and cert-manager's solvers
    objects:
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: gke, annotations: {networking.gke.io/managed-certificates: shop}}
        spec: {rules: [{host: shop.example}]}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: turned-off, annotations: {traefik.ingress.kubernetes.io/router.tls: "false"}}
        spec: {rules: [{host: shop.example}]}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: solver, labels: {acme.cert-manager.io/http01-solver: "true"}}
        spec: {rules: [{host: shop.example}]}
    matches:
      - {name: turned-off, message: "no TLS"}

  - name: refuses an annotation with a value
    parameters: {tlsAnnotations: [example.com/tls=true]}
    objects: [{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: any}}]
    error: 'the parameter tlsAnnotations must list keys of annotations, not example.com/tls=true'
