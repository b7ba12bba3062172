"""Metrics, their confidence intervals, and the ranking of candidates. No file is touched here."""
