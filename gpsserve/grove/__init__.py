"""Paths and their points, selecting a point, and the file format."""
