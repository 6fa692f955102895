"""Methods that draw several columns at once."""
