apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny
  namespace: ledger
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ledger-api
  namespace: ledger
spec:
  podSelector:
    matchLabels:
      app: ledger-api
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: ingress-nginx
          podSelector:
            matchLabels:
              app.kubernetes.io/name: ingress-nginx
      ports:
        - port: https
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ledger-db
  namespace: ledger
spec:
  podSelector:
    matchLabels:
      app: ledger-db
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app: ledger-api
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: finance-batch
        - podSelector:
            matchLabels:
              app: reconciler
      ports:
        - port: 5432
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
