"""The commands that a user runs beside the pipeline."""
