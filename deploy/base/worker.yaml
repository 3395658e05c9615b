apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # No replicas, so that applying this again does not undo `kubectl scale` or the autoscaler.
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      serviceAccountName: worker
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      # No user or group is set, since OpenShift assigns its own. Elsewhere the image's user applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: moonsieve
          imagePullPolicy: IfNotPresent
          args: [worker]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: redis, key: password}
            - {name: MOONSIEVE_REDIS, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
            - {name: MOONSIEVE_LISTEN, value: "0.0.0.0:9464"}
            # Each may grow by --memory-mb, and more for an aggregate: raise the memory limit with them.
            - {name: MOONSIEVE_PROCESSES, value: "2"}
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
