"""The four gates. Each stops a broken measurement, and none stops a weak model."""
