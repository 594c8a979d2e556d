"""blueteam-hard: cases from seeded generators, at five levels of difficulty."""
