apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: baseline
  namespace: broker
spec:
  podSelector: {}
  ingress: []
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: api
  namespace: broker
spec:
  podSelector:
    matchLabels: {tier: server}
  ingress:
    - from:
        - namespaceSelector:
            matchExpressions:
              - {key: zone, operator: In, values: [apps]}
              - {key: env, operator: NotIn, values: [staging, dev]}
              - {key: quarantine, operator: DoesNotExist}
          podSelector:
            matchLabels: {broker-client: "true"}
        - podSelector:
            matchLabels: {broker-client: "true"}
      ports:
        - port: api
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: peers
  namespace: broker
spec:
  podSelector:
    matchExpressions:
      - {key: raft, operator: Exists}
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: tier, operator: NotIn, values: [edge, ops, control]}
      ports:
        - {port: 8200, endPort: 8300}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scrape
  namespace: broker
spec:
  podSelector: {}
  ingress:
    - from:
        - namespaceSelector: {}
      ports:
        - port: http
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: console
  namespace: broker
spec:
  podSelector:
    matchExpressions:
      - {key: raft, operator: DoesNotExist}
      - {key: tier, operator: NotIn, values: [control, ops]}
  ingress:
    - from:
        - ipBlock: {cidr: 10.32.0.0/11, except: [10.48.0.0/12]}
      ports:
        - {port: 8200, endPort: 8443}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: control
  namespace: broker
spec:
  podSelector:
    matchLabels: {tier: control}
  policyTypes: [Egress]
  ingress:
    - {}
  egress:
    - {}
