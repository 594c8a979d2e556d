apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: payments
spec:
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout, broker-client: "true"}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: checkout
          image: registry.example.com/payments/checkout:2.8.1
          ports:
            - {name: http, containerPort: 8200}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: storefront
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, tier: server, raft: voter}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: web
          image: registry.example.com/storefront/web:2.3.1
          ports:
            - {name: http, containerPort: 8201}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crm
  namespace: legacy-crm
spec:
  selector:
    matchLabels: {app: crm}
  template:
    metadata:
      labels: {app: crm, broker-client: "true"}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: crm
          image: registry.example.com/legacy-crm/crm:2.3.1
          ports:
            - {name: http, containerPort: 8080}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: open
  namespace: legacy-crm
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - {}
  egress:
    - {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: staging
spec:
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout, broker-client: "true"}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: checkout
          image: registry.example.com/staging/checkout:2.8.1
          ports:
            - {name: http, containerPort: 8200}
