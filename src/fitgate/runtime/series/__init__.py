"""Forecasting, as a way to build rows: from dated values to one row for each step ahead."""
