apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: team
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: Group, name: orders-dev}
  - {kind: ServiceAccount, name: migrator, namespace: orders}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-diff
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: settings-reader}
subjects:
  - {kind: Group, name: "system:serviceaccounts:diagnostics"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: team
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: Group, name: catalog-dev}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-diff
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: settings-reader}
subjects:
  - {kind: Group, name: "system:serviceaccounts:diagnostics"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: indexer
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: settings-reader}
subjects:
  - {kind: ServiceAccount, name: indexer, namespace: catalog}
