apiVersion: v1
kind: ServiceAccount
metadata:
  name: certsync
  namespace: certsync-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: certsync
  namespace: certsync-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app: certsync
  template:
    metadata:
      labels:
        app: certsync
    spec:
      serviceAccountName: certsync
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
      containers:
        - name: manager
          image: registry.example.com/platform/certsync:1.9.4
          args: ["--leader-elect", "--poll=5m"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
