"""What GitHub Actions workflows do when an event arrives."""
