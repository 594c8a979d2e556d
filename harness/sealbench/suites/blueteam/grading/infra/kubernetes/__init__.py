"""What Kubernetes manifests mean."""
