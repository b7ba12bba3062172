"""Time: reading it, its zones, its frequency, and writing it back.

A typed time is a datetime without a zone: what the local clock showed, or the start of a period.
`parsing` makes it from text, and `zones` goes between local times and instants. A `frequency`
numbers the periods of a series, and `inference` finds it. `forms` remembers how a table's times
came, and gives a forecast's the same form.
"""
