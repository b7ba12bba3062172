"""The built-in models, and the encoding of typed columns for them."""
