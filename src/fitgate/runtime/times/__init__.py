"""Time: reading it, its zones, its frequency, and writing it back.

A typed time is a datetime without a zone: what the local clock showed, or the start of a period.
`parsing` makes it from text, and `forms` from pandas' Periods. `zones` goes between local times and
instants. A `frequency` numbers the periods of a series, and `inference` finds it. `forms` gives a
forecast's times the form that the table's had.
"""
