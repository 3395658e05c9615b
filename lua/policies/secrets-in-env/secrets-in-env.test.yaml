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

  - name: knows short names, numbered ones, and passwords that are numbers
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: app
              env:
                - {name: DB_PASS, value: example}
                - {name: MYSQL_PWD, value: example}
                - {name: SECRET_KEY_BASE, value: example}
                - {name: API_KEY_2, value: example}
                - {name: ADMIN_PASSWORD, value: "123456"}
    matches:
      - name: web
        message: >-
          DB_PASS of app holds a credential; MYSQL_PWD of app holds a credential; SECRET_KEY_BASE of app holds a credential;
          API_KEY_2 of app holds a credential; ADMIN_PASSWORD of app holds a credential

  - name: finds a credential among options and in connection strings
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: app
              env:
                - {name: JAVA_OPTS, value: -Xmx1g -Dspring.datasource.password=example -Dmode=fast}
                - {name: FLAGS, value: "--api-key='example'"}
                - {name: SQL, value: "Server=db;Uid=shop;Pwd=example;"}
                - {name: JDBC, value: "jdbc:mysql://db/shop?user=shop&password=example"}
                - {name: JSON, value: '{"user":"shop","password":"example"}'}
    matches:
      - name: web
        message: >-
          JAVA_OPTS of app holds a setting with a credential; FLAGS of app holds a setting with a credential; SQL of app holds
          a setting with a credential; JDBC of app holds a setting with a credential; JSON of app holds a setting with a
          credential

  - name: leaves out amounts, words that only end alike, and options that refer to a credential
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: app
              env:
                - {name: MAX_TOKEN, value: "4096"}
                - {name: OUTPUT_TOKEN, value: 8k}
                - {name: requestsPerApiKey, value: "100"}
                - {name: CACHE_BYPASS, value: admin}
                - {name: PROXY_PASS, value: backend}
                - {name: PWD, value: /app}
                - {name: JAVA_OPTS, value: -Ddb.password=$(DB_PASSWORD) -Dpassword.file=pw.txt -Dmax.token=4096 -Duse.token=true}
                - {name: SERVER, value: "token:8080"}
    matches: []

  - name: refuses a pattern that no name can match
    parameters: {credentialNames: ["pin%d*$", DB_PIN]}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter credentialNames must list Lua patterns for names in lower case and without separators, not DB_PIN'
