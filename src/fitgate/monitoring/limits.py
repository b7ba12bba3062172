"""The validator's thresholds. benchmarks/gate.py measures the harm and alarms that they give."""

# Factors between a value and what was expected of it.
MIN_FACTOR = 1.4  # Less is drift. Kilometres for miles, 1.61, must show through a model's bias.
CLEAR_FACTOR = 1.2  # From here on a value is nearer to MIN_FACTOR than to 1.
GROSS_FACTOR = 3  # No ordinary miss.
IMPOSSIBLE_FACTOR = 30  # No season or group scales a column this much.

LEVEL = 0.001  # The chance that one test finds a sound column broken.
MIN_CELLS = 3  # Fewer odd cells, with sound ones after them, are an event.
EVENT_DAYS = 4  # And so are odd values for this long, as over Easter.
MIN_SHARE = 0.05  # Fewer odd cells than this share of the rows do a model no harm.


def is_beyond(factor: float, limit: float) -> bool:
    """Whether a factor is `limit` or more, up or down. One of 0 or less is."""
    return not 1 / limit < factor < limit
