apiVersion: v1
kind: ConfigMap
metadata: {name: page}
data: {index.html: {{ quote .Values.greeting }}}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: open-sesame}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: orders}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {selector: {app: shop}, ports: [{name: http, port: 80, targetPort: http}]}
---
apiVersion: v1
kind: Service
metadata: {name: peers}
spec: {clusterIP: None, selector: {app: shop}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      hostname: first
      subdomain: peers
      terminationGracePeriodSeconds: 1
      volumes:
      - {name: page, configMap: {name: page}}
      - {name: orders, persistentVolumeClaim: {claimName: orders}}
      containers:
      - name: web
        image: localhost/apps/busybox:1
        command: [sh, -c, 'echo "serving as $SELF in $PLACE"; exec httpd -f -p 8080 -h /page']
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {port: http}, periodSeconds: 1}
        volumeMounts: [{name: page, mountPath: /page}, {name: orders, mountPath: /orders}]
        env:
        - {name: SELF, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: PLACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}
