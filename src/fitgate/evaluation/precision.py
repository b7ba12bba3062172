"""Relative tolerances, below which a difference is floating-point rounding."""

# A model is stored to this many significant digits. In later ones, a blend with one member differs
# from that member.
SIGNIFICANT_DIGITS = 12
FLOAT64_TOLERANCE = 10.0**-SIGNIFICANT_DIGITS
# About the epsilon of single precision, in which some learners predict.
FLOAT32_EPSILON = 1e-7
# For a check that stops a run, so that a few such roundings cannot fail an exact model.
FLOAT32_TOLERANCE = 10 * FLOAT32_EPSILON
