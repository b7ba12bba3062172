"""How each built-in model is fitted. What comes out is a plain value from `runtime.learners`."""
