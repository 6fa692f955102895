"""A table as models and measures see it: encoded columns, and the way back to pandas."""
