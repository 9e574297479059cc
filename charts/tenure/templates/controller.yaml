{{- /* helm upgrade --reuse-values leaves out the defaults of values that are new, so those are repeated here. */}}
{{- range $shard := prepend .Values.shards "" }}
{{- $name := trimSuffix "-" (printf "%s-%s" $.Release.Name $shard) }}
{{- $labels := printf "%s\napp.kubernetes.io/component: %s" (include "tenure.labels" $) (trimSuffix "-" (printf "controller-%s" $shard)) }}
{{- with $.Values }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (fromYaml $labels) (.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $.Release.Name | quote }}
      securityContext: {{- .podSecurityContext | default (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) | toYaml | nindent 8 }}
      {{- with .volumes }}
      volumes: {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- with .initContainers }}
      initContainers: {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- with .hostAliases }}
      hostAliases: {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- with .dnsConfig }}
      dnsConfig: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
      {{- with .priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .tolerations }}
      tolerations: {{- toYaml . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
      {{- with .topologySpreadConstraints }}
      {{- toYaml . | nindent 6 }}
      {{- else }}
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- $labels | nindent 12 }}
      {{- end }}
      containers:
      - name: tenure
        {{- $image := printf "%s:%s" .image.repository (default $.Chart.AppVersion .image.tag) }}
        {{- if .image.digest }}
        {{- $image = printf "%s@%s" .image.repository .image.digest }}
        {{- end }}
        image: {{ quote $image }}
        imagePullPolicy: {{ .image.pullPolicy }}
        args:
        - run
        - --leader-elect
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8443
        - --metrics-secure
        - --log-format={{ .logFormat }}
        {{- with $shard }}
        - --shard={{ . }}
        {{- end }}
        {{- with .clusterShards }}
        - --cluster-shards={{ . }}
        {{- end }}
        {{- with .hubID }}
        - {{ printf "--hub-id=%s" . | replace "$" "$$" | quote }}
        {{- end }}
        {{- range .neverExempt }}
        - {{ printf "--never-exempt=%s" . | replace "$" "$$" | quote }}
        {{- end }}
        {{- range .allowExec }}
        - {{ printf "--allow-exec=%s" . | replace "$" "$$" | quote }}
        {{- end }}
        {{- range .extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        # A variable rather than the flag, which the images of earlier releases would refuse.
        - {name: TENURE_IMAGE, value: {{ quote $image }}}
        {{- with .env }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- with .envFrom }}
        envFrom: {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- with .volumeMounts }}
        volumeMounts: {{- toYaml . | nindent 8 }}
        {{- end }}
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
        resources: {{- toYaml .resources | nindent 10 }}
        securityContext: {{- .securityContext | default (dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL"))) | toYaml | nindent 10 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
{{- end }}
