"""Splits, candidates and their fits. Nothing here knows the selection metric."""
