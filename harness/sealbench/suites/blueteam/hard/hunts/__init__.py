"""An intruder's path, which shows only by joining six logs."""
