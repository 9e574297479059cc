apiVersion: platform.example.com/v1alpha1
kind: WorkloadCluster
metadata: {name: eu, namespace: clusters}
spec:
  version: v1.34.3
  pools:
  - {name: system, replicas: 3, failureDomain: zone-1}
  - {name: batch}
