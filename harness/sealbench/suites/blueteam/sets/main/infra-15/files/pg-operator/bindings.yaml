apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pg-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pg-operator}
subjects:
  - {kind: ServiceAccount, name: pg-operator, namespace: pg-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dba
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pg-dba}
subjects:
  - {kind: Group, name: dba, apiGroup: rbac.authorization.k8s.io}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dba
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pg-dba}
subjects:
  - {kind: Group, name: dba, apiGroup: rbac.authorization.k8s.io}
