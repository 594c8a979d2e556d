apiVersion: v1
kind: Service
metadata:
  name: convert
  namespace: documents
spec:
  selector:
    app: convert
  ports:
    - port: 443
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: convert
  namespace: documents
spec:
  maxUnavailable: 2
  selector:
    matchLabels:
      app: convert
