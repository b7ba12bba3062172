"""The outcome of a comparison and the findings of monitoring, as sentences, tables and pages."""
