"""Numerical routines over plain arrays. They know nothing of tables, plans or methods."""
