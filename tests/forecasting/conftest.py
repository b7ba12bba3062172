from resamples import few_resamples  # noqa: F401
