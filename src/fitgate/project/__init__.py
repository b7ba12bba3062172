"""A project on disk: its paths, its records, the five stages, `init` and `upgrade`."""
