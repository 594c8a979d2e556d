apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: certsync-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certsync-manager}
subjects:
  - {kind: ServiceAccount, name: certsync, namespace: certsync-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: certsync-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certsync-reader}
subjects:
  - {kind: Group, name: "system:authenticated", apiGroup: rbac.authorization.k8s.io}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: certsync
  namespace: certsync-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: certsync}
subjects:
  - {kind: ServiceAccount, name: certsync, namespace: certsync-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: certsync
  namespace: edge-public
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certsync-secret-writer}
subjects:
  - {kind: ServiceAccount, name: certsync, namespace: certsync-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: certsync
  namespace: edge-partner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certsync-secret-writer}
subjects:
  - {kind: ServiceAccount, name: certsync, namespace: certsync-system}
