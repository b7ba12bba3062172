"""Whether the errors are larger than promised: on the whole, and by period, segment and series."""
