"""Writes, reads, checks, compares and redacts the result inside a sealed bundle."""
