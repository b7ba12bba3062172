"""Each kind of file as a `Sheet`: a header, and chunks of cells."""
