"""The JSON file beside synthetic sets that says what they are and how they were made."""
