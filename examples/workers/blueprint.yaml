# A Cluster API cluster with pools of workers. The pools wait for its infrastructure.
apiVersion: tenure.dev/v1alpha1
kind: Blueprint
metadata:
  name: workload-cluster
spec:
  namespaceSelector: {matchLabels: {tier: clusters}}
  api: {group: platform.example.com, kind: WorkloadCluster}
  variables:
    type: object
    required: [version]
    properties:
      version: {type: string, pattern: '^v1\.[0-9]+\.[0-9]+$'}
      pools:
        type: array
        default: []
        maxItems: 20
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items:
          type: object
          required: [name]
          properties:
            name: {type: string, pattern: "^[a-z]+$"}
            replicas: {type: integer, minimum: 0, description: Leave it out to let the autoscaler choose.}
            failureDomain: {type: string, description: Leave it out to use any.}
  resources:
  - id: cluster
    readyWhen: $[[ self.status.initialization.infrastructureProvisioned ]]
    template:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata:
        name: $[[ topology.name ]]
      spec:
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: DockerCluster
          name: $[[ topology.name ]]
  - id: pool
    after: [cluster]
    forEach: $[[ vars.pools ]]
    key: $[[ item.name ]]
    template:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: MachineDeployment
      metadata:
        name: $[[ topology.name ]]-$[[ item.name ]]
      spec:
        clusterName: $[[ topology.name ]]
        replicas: $[[ item.?replicas.orValue(unmanaged()) ]]
        selector:
          matchLabels:
            pool: $[[ topology.name ]]-$[[ item.name ]]
        template:
          metadata:
            labels:
              pool: $[[ topology.name ]]-$[[ item.name ]]
          spec:
            clusterName: $[[ topology.name ]]
            version: $[[ vars.version ]]
            failureDomain: $[[ item.?failureDomain ]]
            bootstrap:
              configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: workers}
            infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerMachineTemplate, name: workers}
  outputs:
    endpoint: https://$[[ live.cluster.spec.controlPlaneEndpoint.host ]]:$[[ live.cluster.spec.controlPlaneEndpoint.port ]]
