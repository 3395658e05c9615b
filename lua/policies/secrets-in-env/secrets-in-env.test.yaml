policy: secrets-in-env.yaml
cases:
  - name: finds a credential by its name or its form, and never quotes it
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              containers:
                - name: app
                  env:
                    - {name: DB_PASSWORD, value: example}
                    - {name: stripe.apiKey, value: example}
                    - {name: IDENTITY, value: "-----BEGIN EC PRIVATE KEY-----\nnot-a-key\n-----END EC PRIVATE KEY-----"}
                    - {name: DATABASES, value: "postgres://replica/shop,postgres://shop:example@db/shop"}
    matches:
      - name: web
        message: >-
          DB_PASSWORD of app holds a credential; stripe.apiKey of app holds a credential; IDENTITY of app holds a private
          key; DATABASES of app holds a URL with a password

  - name: leaves out references, switches and settings about credentials
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: app
              env:
                - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
                - {name: PGPASSWORD, value: $(DB_PASSWORD)}
                - {name: DATABASE_URL, value: "postgres://shop:$(DB_PASSWORD)@db:5432/shop"}
                - {name: ALLOW_EMPTY_PASSWORD, value: "yes"}
                - {name: API_TOKEN, value: /var/run/secrets/api/token}
                - {name: ADMIN_PASSWORD, value: ""}
                - {name: TOKEN_TTL, value: 15m}
                - {name: TLS_SECRET, value: web-tls}
                - {name: HELP, value: Paste your PRIVATE KEY here}
    matches: []

  - name: takes other names
    parameters: {credentialNames: [pin$]}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, env: [{name: DOOR_PIN, value: "1234"}]}]}
    matches:
      - {name: web, message: "DOOR_PIN of app holds a credential"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, env: [{name: PASSWORD, value: example}]}]}
        status: {phase: Succeeded}
    matches: []
