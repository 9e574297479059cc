# A web app with a database from a chart. The migration waits for the database, and the app for the migration.
apiVersion: tenure.dev/v1alpha1
kind: Blueprint
metadata:
  name: webapp
spec:
  namespaceSelector: {matchLabels: {tier: app}}
  api: {group: platform.example.com, kind: WebApp}
  rollout: {maxUnavailable: 10%}
  variables:
    type: object
    required: [image, migrate]
    properties:
      image: {type: string, description: The app's image.}
      migrate:
        description: The command that prepares the database. It runs once for each image.
        type: array
        items: {type: string}
      replicas: {type: integer, minimum: 0, description: Leave it out to let an autoscaler choose.}
  charts:
  - id: database
    # The chart is in the folder database. Put it in a repository of yours, or use tenure chart import.
    repository: https://charts.example.com
    chart: database
    version: 1.0.0
    values:
      image: registry.example.com/etcd:3
  refs:
  - {id: login, apiVersion: v1, kind: Secret, name: "$[[ topology.name ]]-database"}
  - {id: server, apiVersion: v1, kind: Service, name: "$[[ topology.name ]]-database"}
  resources:
  - id: settings
    template:
      apiVersion: v1
      kind: Secret
      metadata:
        name: $[[ topology.name ]]-settings
      data:
        DATABASE_PASSWORD: $[[ refs.login.data.password ]]
      stringData:
        DATABASE_URL: http://$[[ refs.server.spec.clusterIP ]]:2379
  - id: migrate
    after: [database, settings]
    rotate: {keep: 1}
    template:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: $[[ topology.name ]]-migrate
      spec:
        backoffLimit: 2
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: migrate
              image: $[[ vars.image ]]
              command: $[[ vars.migrate ]]
              envFrom:
              - secretRef:
                  name: $[[ resources.settings.metadata.name ]]
  - id: service
    template:
      apiVersion: v1
      kind: Service
      metadata:
        name: $[[ topology.name ]]
      spec:
        selector:
          app: $[[ topology.name ]]
        ports: [{port: 80, targetPort: 8080}]
  - id: app
    after: [migrate]
    template:
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: $[[ topology.name ]]
      spec:
        replicas: $[[ vars.?replicas.orValue(unmanaged()) ]]
        selector:
          matchLabels:
            app: $[[ topology.name ]]
        template:
          metadata:
            labels:
              app: $[[ topology.name ]]
          spec:
            containers:
            - name: app
              image: $[[ vars.image ]]
              env:
              - name: OWN_ADDRESS
                value: $[[ live.service.spec.clusterIP ]]
              envFrom:
              - secretRef:
                  name: $[[ resources.settings.metadata.name ]]
  outputs:
    address: http://$[[ live.service.spec.clusterIP ]]
