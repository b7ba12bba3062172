"""Compare regression models on a table and ship the best one by the metric you name."""
