"""Studies: named models by suites, from one file into one bundle."""
