"""Monitoring: the summaries that a model ships with, and the tests of new rows against them.

`monitor` asks three questions of a batch of new rows. `validation` asks whether a column is broken,
`drift` whether the inputs have shifted, and `performance` whether the errors have grown. A model
holds no training row, so all three compare with summaries: a `Profile` of its columns, and a
`Reference` of its held-out errors. The limits that decide the answers are in `thresholds`.
"""
