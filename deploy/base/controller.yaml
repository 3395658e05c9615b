apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
spec:
  # One leads, and the other stands by.
  replicas: 2
  # The old Pods stop first, because a controller from before leader election would not wait for its turn.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: controller}
  template:
    metadata:
      labels: {app.kubernetes.io/component: controller}
    spec:
      serviceAccountName: controller
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      # No user or group is set, since OpenShift assigns its own. Elsewhere the image's user applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: controller}
      containers:
        - name: controller
          image: moonsieve
          imagePullPolicy: IfNotPresent
          args: [controller]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: redis, key: password}
            - {name: MOONSIEVE_REDIS, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
            - name: MOONSIEVE_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: MOONSIEVE_LISTEN, value: "0.0.0.0:9464"}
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
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
