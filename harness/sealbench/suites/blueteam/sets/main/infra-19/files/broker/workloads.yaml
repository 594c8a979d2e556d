apiVersion: v1
kind: Namespace
metadata:
  name: broker
  labels:
    env: platform
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: broker
  namespace: broker
spec:
  serviceName: broker-peers
  replicas: 3
  selector:
    matchLabels:
      app: broker
  template:
    metadata:
      labels:
        app: broker
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 100
      containers:
        - name: broker
          image: registry.example.com/platform/broker:1.17.2
          ports:
            - {name: api, containerPort: 8200}
            - {name: cluster, containerPort: 8201}
            - {name: metrics, containerPort: 9102}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unsealer
  namespace: broker
spec:
  selector:
    matchLabels:
      app: unsealer
  template:
    metadata:
      labels:
        app: unsealer
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 100
      containers:
        - name: unsealer
          image: registry.example.com/platform/unsealer:0.8.0
          args: ["--publish-to=kms"]
          ports:
            - {name: admin, containerPort: 9102}
