apiVersion: v2
name: operator
version: 1.0.0
description: Runs the example operator of controller-runtime, which labels ReplicaSets and annotates pods.
