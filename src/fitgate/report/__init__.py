"""The decision, put into words and pictures."""
