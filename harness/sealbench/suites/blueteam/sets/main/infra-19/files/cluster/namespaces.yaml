apiVersion: v1
kind: Namespace
metadata:
  name: broker
  labels:
    env: prod
    zone: core
---
apiVersion: v1
kind: Namespace
metadata:
  name: payments
  labels:
    env: prod
    zone: apps
---
apiVersion: v1
kind: Namespace
metadata:
  name: storefront
  labels:
    env: prod
    zone: apps
---
apiVersion: v1
kind: Namespace
metadata:
  name: legacy-crm
  labels:
    env: prod
    zone: apps
    quarantine: "false"
---
apiVersion: v1
kind: Namespace
metadata:
  name: partner-lab
  labels:
    zone: apps
    owner: alliances
---
apiVersion: v1
kind: Namespace
metadata:
  name: staging
  labels:
    env: staging
    zone: apps
---
apiVersion: v1
kind: Namespace
metadata:
  name: loadtest
  labels:
    env: perf
    zone: apps
---
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
  labels:
    env: shared
    zone: core
---
apiVersion: v1
kind: Namespace
metadata:
  name: kube-system
  labels:
    env: shared
    zone: system
