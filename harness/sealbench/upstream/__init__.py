"""Runs a user's PurpleLlama checkout, from a copy and inside the sandbox."""
