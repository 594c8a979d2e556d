"""Talks to an OpenAI-compatible server, and reads what comes back."""
