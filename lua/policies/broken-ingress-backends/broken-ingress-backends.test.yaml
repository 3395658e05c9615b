policy: broken-ingress-backends.yaml
cases:
  - name: names each missing Service and port once
    objects:
      - &web {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {ports: [{name: http, port: 80}]}}
      - &broken
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: broken, namespace: shop}
        spec:
          defaultBackend: {service: {name: gone, port: {number: 80}}}
          rules:
            - host: shop.example.com
            - http:
                paths:
                  - backend: {service: {name: gone, port: {number: 80}}}
                  - backend: {service: {name: web, port: {number: 8080}}}
                  - backend: {service: {name: web, port: {name: https}}}
    matches:
      - name: broken
        message: Service gone does not exist; Service web has no port 8080; Service web has no port https

  - name: accepts ports by name and number, any port of an ExternalName, and backends that are no Services
    objects:
      - *web
      - {apiVersion: v1, kind: Service, metadata: {name: cdn, namespace: shop}, spec: {type: ExternalName}}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: sound, namespace: shop}
        spec:
          rules:
            - http:
                paths:
                  - backend: {service: {name: web, port: {number: 80}}}
                  - backend: {service: {name: web, port: {name: http}}}
                  - backend: {service: {name: cdn, port: {number: 443}}}
                  - backend: {service: {name: redirect, port: {name: use-annotation}}}
                  - backend: {resource: {kind: Bucket, name: assets}}
    matches: []

  - name: leaves out files without any Service
    objects: [*broken]
    matches: []

  - name: leaves out a namespace to which a HelmRelease in the files deploys
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: v1, kind: Service, metadata: {name: any}}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web, namespace: shop}
        spec: {defaultBackend: {service: {name: web}}}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web, namespace: blog}
        spec: {defaultBackend: {service: {name: web}}}
    matches:
      - {name: web, namespace: blog}

  - name: still judges the port of a Service that is in the files beside a HelmRelease
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {ports: [{port: 80}]}}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web, namespace: shop}
        spec: {defaultBackend: {service: {name: web, port: {number: 81}}}}
    matches:
      - {name: web, message: Service web has no port 81}
