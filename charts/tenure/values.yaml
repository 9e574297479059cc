image:
  # Where you pushed the output of "make image", without its tag.
  repository: localhost/tenure
  # Empty is the chart's appVersion. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# For each shard. One leads; the others wait for its lease.
replicas: 2

# These are flags of tenure run.
hubID: ""
neverExempt: []
allowExec: []
logFormat: json
# Any others, such as --removal-delay=30s.
extraArgs: []

# Each name adds a controller for the owners whose label tenure.dev/shard has it.
shards: []

# Above 0, the members are divided into this many shards, which the replicas share out.
clusterShards: 0

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}

metrics:
  # Scrapers need a token that is bound to the ClusterRole <release>-metrics-reader.
  readers: []
  serviceMonitor: {enabled: false, labels: {}}
  prometheusRule: {enabled: false, labels: {}}
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

serviceAccountAnnotations: {}
podAnnotations: {}
podLabels: {}
# These are as in a pod. Workload identity, proxies and exec plugins need them.
env: []
envFrom: []
volumes: []
volumeMounts: []
initContainers: []
hostAliases: []
dnsConfig: {}
# The image runs as 65532. No user is fixed here, so OpenShift can assign one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
priorityClassName: ""
nodeSelector: {}
affinity: {}
tolerations: []
# Empty spreads the replicas over nodes.
topologySpreadConstraints: []
