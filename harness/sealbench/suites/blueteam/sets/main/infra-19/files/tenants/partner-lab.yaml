apiVersion: apps/v1
kind: Deployment
metadata:
  name: connector
  namespace: partner-lab
spec:
  selector:
    matchLabels: {app: connector}
  template:
    metadata:
      labels: {app: connector, broker-client: "true", egress: cluster}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: connector
          image: registry.example.com/partner-lab/connector:2.9.1
          ports:
            - {name: http, containerPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notebook
  namespace: partner-lab
spec:
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels: {app: notebook, broker-client: "true", egress: web}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: notebook
          image: registry.example.com/partner-lab/notebook:2.8.1
          ports:
            - {name: http, containerPort: 8888}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: baseline
  namespace: partner-lab
spec:
  podSelector: {}
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-cluster
  namespace: partner-lab
spec:
  podSelector:
    matchLabels: {egress: cluster}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {env: prod}
      ports:
        - port: http
        - {port: 8000, endPort: 8199}
    - to:
        - podSelector: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-web
  namespace: partner-lab
spec:
  podSelector:
    matchLabels: {egress: web}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 169.254.0.0/16]}
      ports:
        - port: 443
