# Three replicas of the HTTP API on a store that you already run. First:
#   kubectl create secret generic delayq --from-literal=store=etcd://etcd:2379 --from-literal=tokens="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: delayq
spec:
  replicas: 3
  selector:
    matchLabels: {app: delayq}
  template:
    metadata:
      labels: {app: delayq}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: delayq
          image: delayq # the Dockerfile's image, wherever you push it
          args: [serve, --listen, ":7420", --token-file, /etc/delayq/tokens]
          env:
            - {name: DELAYQ_LOG_FORMAT, value: json}
            - name: DELAYQ_STORE
              valueFrom:
                secretKeyRef: {name: delayq, key: store}
          ports:
            - {name: http, containerPort: 7420}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the Service has stopped sending requests
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tokens, mountPath: /etc/delayq, readOnly: true}
      volumes:
        - name: tokens
          secret:
            secretName: delayq
            items: [{key: tokens, path: tokens}]
---
apiVersion: v1
kind: Service
metadata:
  name: delayq
spec:
  selector: {app: delayq}
  ports:
    - {name: http, port: 7420, targetPort: http}
