"""A folder of files as one table, in pieces that can be read apart from each other."""
