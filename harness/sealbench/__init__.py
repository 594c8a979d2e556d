"""Runs security benchmarks through gates, and seals the results. Emits events, prints nothing."""
