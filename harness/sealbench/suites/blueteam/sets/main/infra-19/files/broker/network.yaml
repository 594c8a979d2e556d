apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: namespace-default
  namespace: broker
spec:
  podSelector: {}
  ingress: []
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: broker
  namespace: broker
spec:
  podSelector:
    matchLabels:
      app: broker
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: api
      from:
        - podSelector:
            matchLabels:
              broker-client: "true"
          namespaceSelector:
            matchExpressions:
              - {key: env, operator: In, values: [prod]}
              - {key: quarantine, operator: DoesNotExist}
    - from:
        - podSelector:
            matchLabels:
              app: broker
      ports:
        - port: 8201
    - from:
        - namespaceSelector: {}
      ports:
        - port: metrics
