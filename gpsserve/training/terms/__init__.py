"""Proposing the terms that training chooses among."""
