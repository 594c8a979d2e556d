"""What a run stores and reports: its plan, journal, samples, gates, provenance and summary."""
