"""A program with one injection and its patched twin, reviewed apart."""
