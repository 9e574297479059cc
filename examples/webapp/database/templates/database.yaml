apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $existing }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    database: {{ .Release.Name }}
  ports: [{port: 2379}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      database: {{ .Release.Name }}
  template:
    metadata:
      labels:
        database: {{ .Release.Name }}
    spec:
      volumes: [{name: data, emptyDir: {}}]
      containers:
      - name: etcd
        image: {{ .Values.image }}
        command: [etcd, --data-dir=/data/etcd, "--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://{{ .Release.Name }}:2379"]
        volumeMounts: [{name: data, mountPath: /data}]
        readinessProbe: {httpGet: {path: /health, port: 2379}, periodSeconds: 1}
