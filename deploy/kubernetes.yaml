# Three replicas on a PostgreSQL that you provide. Set the image and the public URL, point an Ingress at the
# Service, and make the Secret:
#
#   kubectl create secret generic taskyard \
#     --from-literal=database-url='postgres://taskyard:PASSWORD@HOST/taskyard?sslmode=verify-full' \
#     --from-literal=jwt-secret="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: taskyard
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: taskyard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: taskyard
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: taskyard
      containers:
        - name: taskyard
          image: registry.example.com/taskyard:0.1.0
          ports:
            - name: http
              containerPort: 8080
            - name: metrics
              containerPort: 9090
          env:
            - name: TASKYARD_PUBLIC_URL
              value: https://tasks.example.com
            - name: TASKYARD_DATABASE_URL_FILE
              value: /secrets/database-url
            - name: TASKYARD_JWT_SECRET_FILE
              value: /secrets/jwt-secret
            # The Service does not lead there.
            - name: TASKYARD_METRICS_LISTEN
              value: 0.0.0.0:9090
            # Keeps serving until the Service has stopped sending requests here.
            - name: TASKYARD_HTTP_DRAIN_SECONDS
              value: "5"
          volumeMounts:
            - name: secrets
              mountPath: /secrets
              readOnly: true
            # For `taskyard export archive`, when its reader is slow.
            - name: scratch
              mountPath: /tmp
          # Migrations run before the first answer.
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 150
          # /health needs no database, so an outage of the database restarts nothing.
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 3
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: secrets
          secret:
            secretName: taskyard
            defaultMode: 0440
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: taskyard
spec:
  selector:
    app.kubernetes.io/name: taskyard
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: taskyard
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: taskyard
