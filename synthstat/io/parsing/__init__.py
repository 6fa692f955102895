"""From cells of text, whether in a CSV file or a sheet, to a table with types."""
