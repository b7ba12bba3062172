"""Monitoring: the summaries that a model ships with, and the tests of new rows against them."""
