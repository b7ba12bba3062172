"""`fitgate init` and the files it writes."""
