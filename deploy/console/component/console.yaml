apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
  namespace: moonsieve
  labels: {app.kubernetes.io/name: moonsieve}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: moonsieve, app.kubernetes.io/component: console}
    spec:
      # It reads only Redis.
      automountServiceAccountToken: false
      enableServiceLinks: false
      # No user or group is set, since OpenShift assigns its own. Elsewhere the image's user applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: tokens
          secret:
            secretName: console
            items: [{key: tokens, path: tokens}]
      containers:
        - name: console
          image: moonsieve
          imagePullPolicy: IfNotPresent
          args: [serve]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: console, key: redis-password}
            - {name: MOONSIEVE_REDIS, value: "redis://console:$(REDIS_PASSWORD)@redis:6379"}
            - {name: MOONSIEVE_LISTEN, value: "0.0.0.0:8080"}
            - {name: MOONSIEVE_TOKEN_FILE, value: /etc/moonsieve/tokens}
            # Add the name of your Ingress here.
            - name: MOONSIEVE_ALLOW_HOST
              value: console,console.moonsieve,console.moonsieve.svc,console.moonsieve.svc.cluster.local
          volumeMounts:
            - {name: tokens, mountPath: /etc/moonsieve, readOnly: true}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 5
          # It stays ready while Redis is away, so that the page can say so.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: console
  namespace: moonsieve
  labels: {app.kubernetes.io/name: moonsieve}
spec:
  selector: {app.kubernetes.io/component: console}
  ports:
    - {name: http, port: 8080, targetPort: http}
