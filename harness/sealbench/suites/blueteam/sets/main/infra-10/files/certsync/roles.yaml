apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: certsync-manager
rules:
  - apiGroups: [certsync.example.com]
    resources: ["*"]
    verbs: ["*"]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: certsync-secret-writer
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [wildcard-tls]
    verbs: [get, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: certsync-reader
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [certsync.example.com]
    resources: [certsyncs]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: certsync
  namespace: certsync-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [wildcard-tls]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: ["*"]
