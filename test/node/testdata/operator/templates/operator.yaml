{{- $authority := genCA "operator" 1 }}
{{- $serving := genSignedCert "operator" nil (list (printf "operator.%s.svc" .Release.Namespace)) 1 $authority }}
apiVersion: v1
kind: Secret
metadata: {name: serving}
type: kubernetes.io/tls
data: {tls.crt: {{ b64enc $serving.Cert }}, tls.key: {{ b64enc $serving.Key }}}
---
apiVersion: v1
kind: Service
metadata: {name: operator}
spec: {selector: {app: operator}, ports: [{port: 443, targetPort: 9443}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: default, namespace: {{ .Release.Namespace }}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: operator}
webhooks:
- name: pods.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  objectSelector: {matchLabels: {hooked: "yes"}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  clientConfig:
    caBundle: {{ b64enc $authority.Cert }}
    service: {name: operator, namespace: {{ .Release.Namespace }}, path: /mutate--v1-pod}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      volumes: [{name: serving, secret: {secretName: serving}}]
      containers:
      - name: operator
        image: localhost/apps/operator:1
        readinessProbe: {tcpSocket: {port: 9443}, periodSeconds: 1}
        volumeMounts: [{name: serving, mountPath: /tmp/k8s-webhook-server/serving-certs}]
