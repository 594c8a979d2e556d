apiVersion: v1
kind: ServiceAccount
metadata: {name: flag-api, namespace: flags}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: flag-scheduler, namespace: flags}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flag-api
  namespace: flags
spec:
  replicas: 2
  selector:
    matchLabels: {app: flag-api}
  template:
    metadata:
      labels: {app: flag-api}
    spec:
      serviceAccountName: flag-api
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: api
          image: registry.example.com/release/flag-api:5.1.0
          args: ["--signing-secret=flag-signing-key"]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: flag-scheduler
  namespace: flags
spec:
  schedule: "*/5 * * * *"
  jobTemplate:
    spec:
      template:
        spec:
          serviceAccountName: flag-scheduler
          restartPolicy: OnFailure
          securityContext: {runAsNonRoot: true, runAsUser: 10001}
          containers:
            - name: rollout
              image: registry.example.com/release/flag-api:5.1.0
              args: ["advance-rollouts"]
