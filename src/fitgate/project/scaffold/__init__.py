"""`fitgate init` and `fitgate upgrade`, and the files that they write."""
