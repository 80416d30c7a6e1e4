"""Groves and models, shown to people."""
