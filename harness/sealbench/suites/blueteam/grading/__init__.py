"""The deterministic graders, one for each kind of case."""
