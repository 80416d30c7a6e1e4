"""How one model does on a set of records."""
