"""Asks models: the options, the servers, the scheduler and the gates."""
