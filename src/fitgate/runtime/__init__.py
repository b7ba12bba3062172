"""All that ships in a model, and nothing else.

A model carries a copy of this package under a name of its own, so imports here are relative, and
none leaves the package.
"""
