"""Metrics and the decision. Pure: arrays in, values out."""
