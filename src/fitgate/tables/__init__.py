"""Reading files, typing their columns and checking the data."""
