apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: support
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.example.com/aggregate-to-support: "true"
    - matchExpressions:
        - key: rbac.example.com/access
          operator: In
          values: [read, observe]
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: support-workloads
  labels:
    rbac.example.com/aggregate-to-support: "true"
rules:
  - apiGroups: ["", apps, batch]
    resources: [pods, pods/log, services, events, deployments, statefulsets, jobs]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vendor-support
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: support}
subjects:
  - {kind: Group, name: vendor-support, apiGroup: rbac.authorization.k8s.io}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vendor-support
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: support}
subjects:
  - {kind: Group, name: vendor-support, apiGroup: rbac.authorization.k8s.io}
