"""The gate: the checks that a winner must pass before it replaces the model in service."""
