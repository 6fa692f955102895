"""The backends, which carry out a synthesis."""
