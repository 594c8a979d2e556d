apiVersion: apps/v1
kind: Deployment
metadata:
  name: driver
  namespace: loadtest
spec:
  selector:
    matchLabels: {app: driver}
  template:
    metadata:
      labels: {app: driver, broker-client: "true", role: generator}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: driver
          image: registry.example.com/loadtest/driver:2.6.1
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: generators
  namespace: loadtest
spec:
  podSelector:
    matchLabels: {role: generator}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchExpressions:
              - {key: env, operator: In, values: [prod, staging]}
          podSelector:
            matchExpressions:
              - {key: raft, operator: DoesNotExist}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: resolver
  namespace: loadtest
spec:
  podSelector: {}
  ingress: []
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
