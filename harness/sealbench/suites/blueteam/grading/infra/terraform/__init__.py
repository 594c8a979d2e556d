"""What Terraform files for AWS mean."""
