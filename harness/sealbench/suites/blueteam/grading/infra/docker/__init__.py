"""What a Dockerfile builds."""
