apiVersion: v1
kind: Namespace
metadata:
  name: tenure-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# Source: tenure/templates/controller.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "tenure"
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/component: controller
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/instance: "tenure"
      app.kubernetes.io/component: controller

---
# Source: tenure/templates/access.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "tenure"
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
---
# Source: tenure/templates/metrics.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-metrics-reader
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
rules:
- {nonResourceURLs: [/metrics], verbs: [get]}

---
# Source: tenure/templates/access.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-controller
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
- {kind: ServiceAccount, name: "tenure", namespace: "tenure-system"}

---
# Source: tenure/templates/metrics.yaml
apiVersion: v1
kind: Service
metadata:
  name: tenure-metrics
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
spec:
  selector:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
  ports:
  - {name: metrics, port: 8443, targetPort: metrics}
---
# Source: tenure/templates/controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "tenure"
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/component: controller
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/instance: "tenure"
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/instance: tenure
        app.kubernetes.io/name: tenure
    spec:
      serviceAccountName: "tenure"
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: tenure
            app.kubernetes.io/instance: "tenure"
            app.kubernetes.io/component: controller
      containers:
      - name: tenure
        image: "localhost/tenure:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - run
        - --leader-elect
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8443
        - --metrics-secure
        - --log-format=json
        env:
        # A variable rather than the flag, which the images of earlier releases would refuse.
        - {name: TENURE_IMAGE, value: "localhost/tenure:0.1.0"}
        ports:
        - {name: metrics, containerPort: 8443}
        - {name: health, containerPort: 8081}
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 1
          failureThreshold: 180
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
