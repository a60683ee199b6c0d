"""Metrics, plots and run records."""
