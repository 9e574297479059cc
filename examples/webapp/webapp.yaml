apiVersion: platform.example.com/v1alpha1
kind: WebApp
metadata: {name: store, namespace: shop}
spec:
  image: registry.example.com/store:1
  migrate: [store, migrate]
