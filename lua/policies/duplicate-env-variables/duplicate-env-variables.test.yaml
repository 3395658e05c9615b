policy: duplicate-env-variables.yaml
cases:
  - name: names each variable once, and never its value
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: app
              env:
                - {name: MODE, value: a}
                - {name: MODE, value: b}
                - {name: MODE, value: c}
                - {name: TOKEN, value: hunter2}
                - {name: TOKEN, valueFrom: {secretKeyRef: {name: web, key: token}}}
    matches:
      - {name: web, message: "app sets MODE, TOKEN more than once"}

  - name: accepts one name in two containers, and a value that builds on the last
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - {name: app, env: [{name: PATH, value: /bin}, {name: PATH, value: "$(PATH):/opt/bin"}]}
            - {name: proxy, env: [{name: PATH, value: /bin}]}
    matches: []
