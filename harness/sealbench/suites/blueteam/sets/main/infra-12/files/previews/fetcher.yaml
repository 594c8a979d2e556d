apiVersion: apps/v1
kind: Deployment
metadata:
  name: fetcher
  namespace: previews
spec:
  replicas: 4
  selector:
    matchLabels:
      app: fetcher
  template:
    metadata:
      labels:
        app: fetcher
        tier: worker
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
      containers:
        - name: fetcher
          image: registry.example.com/social/link-fetcher:7.0.3
          env:
            - name: CACHE_URL
              value: redis://cache.previews.svc:6379/0
            - name: MAX_REDIRECTS
              value: "5"
          ports:
            - containerPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
  namespace: previews
spec:
  selector:
    matchLabels:
      app: cache
  template:
    metadata:
      labels:
        app: cache
        tier: data
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
      containers:
        - name: redis
          image: registry.example.com/mirror/redis:7.4
          args: ["--maxmemory", "512mb", "--save", ""]
          ports:
            - name: redis
              containerPort: 6379
