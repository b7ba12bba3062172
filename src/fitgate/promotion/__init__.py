"""The gate: the checks that a challenger must pass before it replaces the champion.

The champion is the model in service, and the challenger is the candidate that won the comparison.
Start at `conclude` in outcome.py. benchmarks/gate.py measures how often the gate is wrong.
"""
