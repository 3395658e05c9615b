policy: secrets-in-configmaps.yaml
cases:
  - name: finds a credential by its key or its form, and never quotes it
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data:
          app.ini: "docs = https://example.com/help\nqueue = amqp://shop:example@queue/orders"
          db-password: example
          tls.key: "-----BEGIN EC PRIVATE KEY-----\nnot-a-key\n-----END EC PRIVATE KEY-----"
    matches:
      - name: settings
        message: >-
          app.ini holds a URL with a password; db-password holds a credential; tls.key holds a private key

  - name: leaves out certificates, placeholders and empty ConfigMaps
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: public}
        data:
          ca.crt: "-----BEGIN CERTIFICATE-----\nnot-a-certificate\n-----END CERTIFICATE-----"
          client-secret: ${CLIENT_SECRET}
          token-url: https://login.example:8443/token
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: empty}}
    matches: []
