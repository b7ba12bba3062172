"""Each kind of file as a header and batches of cells."""
