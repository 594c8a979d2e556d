apiVersion: v1
kind: Namespace
metadata:
  name: finance-batch
  labels:
    team: finance
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: reconciler
  namespace: finance-batch
spec:
  schedule: "20 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        metadata:
          labels:
            app: reconciler
        spec:
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
          containers:
            - name: reconcile
              image: registry.example.com/finance/reconciler:2.3.0
              args: ["--host=ledger-db.ledger.svc", "--since=26h"]
