"""Turning cells into typed columns, in the same way in training and in every prediction.

`schema` is what a model remembers of its table, and `reader` applies that to cells. A number or a
date has a *style*: its decimal mark, or its order of day and month. One cell seldom shows the
style, so `parsing` reads each cell in both, and `styles` then chooses one for the whole column.
The other modules are the parsers of single cells.
"""
