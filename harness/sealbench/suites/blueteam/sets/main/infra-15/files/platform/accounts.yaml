apiVersion: v1
kind: ServiceAccount
metadata:
  name: pg-operator
  namespace: pg-system
  annotations:
    example.com/purpose: Runs the databases of every namespace.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: night-scaler
  namespace: platform
  annotations:
    example.com/purpose: Scales Deployments in orders and catalog down at night, and up again.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cert-watch
  namespace: platform
  annotations:
    example.com/purpose: Checks the expiry of TLS Secrets in every namespace.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rightsizer
  namespace: diagnostics
  annotations:
    example.com/purpose: Lists Deployments and pod metrics in orders and catalog for a weekly report.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: config-diff
  namespace: diagnostics
  annotations:
    example.com/purpose: Compares the ConfigMaps of orders and catalog.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: indexer
  namespace: catalog
  annotations:
    example.com/purpose: Gets the Secret catalog-search-key and fills the search index.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrator
  namespace: orders
  annotations:
    example.com/purpose: Lists PostgresClusters and creates a Backup in orders before each schema change.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: delivery
  annotations:
    example.com/purpose: Releases to orders and catalog, Secrets included, and creates a Backup first.
