apiVersion: v2
name: database
version: 1.0.0
description: One etcd that keeps its data only as long as its pod, to try Blueprints with.
