"""CyberSecEval's families, with their cases and wording read from the pinned upstream commit."""
