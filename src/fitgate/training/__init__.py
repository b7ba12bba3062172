"""From a dataset to every candidate's fits and predictions."""
