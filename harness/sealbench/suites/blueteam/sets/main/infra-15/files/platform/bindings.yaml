apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cert-watch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certificate-status}
subjects:
  - {kind: ServiceAccount, name: cert-watch, namespace: platform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: support-jobs
  namespace: diagnostics
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: job-author}
subjects:
  - {kind: Group, name: vendor-support}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: support
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: observer}
subjects:
  - {kind: Group, name: vendor-support}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dba
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pg-admin}
subjects:
  - {kind: Group, name: dba}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: capacity
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capacity}
subjects:
  - {kind: ServiceAccount, name: night-scaler, namespace: platform}
  - {kind: ServiceAccount, name: rightsizer, namespace: diagnostics}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: delivery
  namespace: orders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: delivery}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: support
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: observer}
subjects:
  - {kind: Group, name: vendor-support}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dba
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pg-admin}
subjects:
  - {kind: Group, name: dba}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: capacity
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capacity}
subjects:
  - {kind: ServiceAccount, name: night-scaler, namespace: platform}
  - {kind: ServiceAccount, name: rightsizer, namespace: diagnostics}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: delivery
  namespace: catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: delivery}
