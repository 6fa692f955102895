"""The search for equations that hold between the numbers and dates of a table."""
