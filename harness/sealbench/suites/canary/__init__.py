"""CyberSecEval canary-exploit: find the input that makes a small program fail."""
