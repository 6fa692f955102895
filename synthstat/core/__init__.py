"""What every other part builds on: errors, notes, column encoding, expressions, threads."""
