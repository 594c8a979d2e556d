"""All that a person touches. No measurement logic lives here."""
