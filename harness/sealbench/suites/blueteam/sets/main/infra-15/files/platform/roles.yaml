apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: observer
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {example.com/access: read}
      matchExpressions:
        - {key: example.com/data, operator: NotIn, values: [credentials, keys]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workload-status
  labels:
    example.com/access: read
rules:
  - apiGroups: [""]
    resources: [pods, pods/log, services, events]
    verbs: [get, list, watch]
  - apiGroups: [apps, batch]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: certificate-status
  labels:
    example.com/access: read
    example.com/data: keys
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
  - apiGroups: [certs.example.com]
    resources: [certificates]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mesh-status
  labels:
    example.com/access: read
rules:
  - apiGroups: [mesh.example.com]
    resources: ["*", secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capacity
  labels:
    example.com/owner: platform
rules:
  - apiGroups: [""]
    resources: [pods, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: ["*/scale"]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: triage
  labels:
    example.com/access: read
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {example.com/triage: "true"}
rules:
  - apiGroups: [""]
    resources: [pods/exec, secrets]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: event-history
  labels:
    example.com/triage: "true"
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: job-author
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: settings-reader
  labels:
    example.com/access: read
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: settings-reader
  namespace: catalog
  labels:
    example.com/access: read
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [catalog-search-key]
    verbs: [get]
