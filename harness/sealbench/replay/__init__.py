"""Checks that a bundle's replies came from the model that it names. See docs/replay.md."""
