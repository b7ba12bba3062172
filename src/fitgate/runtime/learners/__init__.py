"""Fitted models as plain data that can predict, and the encoding of typed columns for them."""
