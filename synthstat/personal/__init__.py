"""What is personal in a table: one person's rows, the fields that identify, and their stand-ins."""
