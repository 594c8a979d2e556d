apiVersion: v1
kind: ServiceAccount
metadata:
  name: logship
  namespace: observability
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: logship
  namespace: observability
data:
  logship.yaml: |
    sources:
      - type: file
        include: [/host/var/log/pods/*/*/*.log]
        positions: /data/positions.db
    sinks:
      - type: otlp
        endpoint: https://logs.internal.example:4318
    admin:
      listen: 127.0.0.1:2020
