apiVersion: v1
kind: Namespace
metadata:
  name: checkout
  labels: {env: prod}
---
apiVersion: v1
kind: Namespace
metadata:
  name: checkout-dev
  labels: {env: dev}
---
apiVersion: v1
kind: Namespace
metadata:
  name: legacy-cms
  labels: {env: prod, quarantine: ""}
