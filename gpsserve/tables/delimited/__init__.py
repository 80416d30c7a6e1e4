"""The reader of delimited text."""
