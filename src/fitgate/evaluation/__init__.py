"""Metrics, their uncertainty, and the choice of a winner. Nothing here touches a file."""
