"""The version of synthstat."""

__version__ = "0.1.0"
