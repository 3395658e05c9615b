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

  - name: finds a credential in a configuration file
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: files}
        data:
          app.ini: "[db]\npassword = example\n"
          app.properties: "db.user=shop\ndb.password=example\n"
          app.py: "TOKEN = 'example'\n"
          app.yaml: "db:\n  password: example # for now\n"
    matches:
      - name: files
        message: >-
          app.ini holds a setting with a credential; app.properties holds a setting with a credential; app.py holds a setting
          with a credential; app.yaml holds a setting with a credential

  - name: leaves out code, comments, prose and the names of Secrets
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: files}
        data:
          app.py: "token = reply.token\nconnect(password=password)\n"
          app.yaml: "# password: example\nsecret: web-tls\npassword: !env PASSWORD\ntoken:\n  file: token.txt\n"
          values.yaml: "existingSecretAdminPassword: admin\nadminSecret: web-admin\nsecretKey: password\n"
          help.txt: "Password: ask your team\nThen enter the token: twice\n"
          run.sh: "PASSWORD=$1\nTOKEN=\"$(cat token.txt)\"\necho \"password=$PASSWORD\"\n"
    matches: []
