"""Ranks the results of many models, suite by suite. It asks no model and grades nothing."""
