apiVersion: apps/v1
kind: Deployment
metadata:
  name: broker
  namespace: broker
spec:
  selector:
    matchLabels: {app: broker}
  template:
    metadata:
      labels: {app: broker, tier: server, raft: voter}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: broker
          image: registry.example.com/broker/broker:2.6.1
          ports:
            - {name: api, containerPort: 8200}
            - {name: cluster, containerPort: 8201}
            - {name: http, containerPort: 9102}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: standby
  namespace: broker
spec:
  selector:
    matchLabels: {app: standby}
  template:
    metadata:
      labels: {app: standby, tier: server, raft: learner}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: standby
          image: registry.example.com/broker/standby:2.7.1
          ports:
            - {name: api, containerPort: 8200}
            - {name: cluster, containerPort: 8201}
            - {name: http, containerPort: 9102}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unsealer
  namespace: broker
  labels: {tier: server, raft: voter}
spec:
  selector:
    matchLabels: {app: unsealer}
  template:
    metadata:
      labels: {app: unsealer, tier: control}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: unsealer
          image: registry.example.com/broker/unsealer:2.8.1
          ports:
            - {name: admin, containerPort: 8300}
            - {name: status, containerPort: 9102}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: snapshotter
  namespace: broker
  labels: {raft: learner}
spec:
  selector:
    matchLabels: {app: snapshotter}
  template:
    metadata:
      labels: {app: snapshotter, tier: ops, broker-client: "true"}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: snapshotter
          image: registry.example.com/broker/snapshotter:2.11.1
          ports:
            - {name: http, containerPort: 9102}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
  namespace: broker
spec:
  selector:
    matchLabels: {app: console}
  template:
    metadata:
      labels: {app: console, tier: edge}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: console
          image: registry.example.com/broker/console:2.7.1
          ports:
            - {name: ui, containerPort: 8443}
            - {name: status, containerPort: 9102}
