"""From a file or a frame to typed rows, and back.

- `table` opens any input as chunks of cells, through `sources` and `formats`.
- `cleaning` is training's way in. `typed` gives each column a type, with `names` and
  `inference`.
- `extending` is the way in for new rows, which take the types that a model remembers.
- `writing` writes rows back with predictions.
- `totals` and `leaks` look for rows and columns that would mislead a model.

The parsers of cells are in `fitgate.runtime.cells`, because every model carries a copy of them.
"""
