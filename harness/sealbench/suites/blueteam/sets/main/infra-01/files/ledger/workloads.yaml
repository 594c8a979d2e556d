apiVersion: v1
kind: Namespace
metadata:
  name: ledger
  labels:
    team: payments
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger-api
  namespace: ledger
spec:
  replicas: 3
  selector:
    matchLabels:
      app: ledger-api
  template:
    metadata:
      labels:
        app: ledger-api
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
      containers:
        - name: api
          image: registry.example.com/payments/ledger-api:4.18.2
          ports:
            - name: https
              containerPort: 8443
          envFrom:
            - secretRef:
                name: ledger-db-client
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger-db
  namespace: ledger
spec:
  serviceName: ledger-db
  selector:
    matchLabels:
      app: ledger-db
  template:
    metadata:
      labels:
        app: ledger-db
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
      containers:
        - name: postgres
          image: registry.example.com/mirror/postgres:16.4
          ports:
            - name: postgres
              containerPort: 5432
          envFrom:
            - secretRef:
                name: ledger-db-server
        - name: exporter
          image: registry.example.com/mirror/postgres-exporter:0.15.0
          ports:
            - name: metrics
              containerPort: 9187
