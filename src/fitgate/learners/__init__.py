"""How each model is fitted. Start with `built_in.py`, which lists them.

A fit returns a frozen dataclass from `runtime.learners`, which predicts without this package.
"""
