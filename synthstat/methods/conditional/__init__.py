"""Methods that draw one column at a time, given the columns before it."""
