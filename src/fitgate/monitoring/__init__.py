"""A model in service: its summaries of the training rows, explanations and monitoring."""
