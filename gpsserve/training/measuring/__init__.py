"""The metrics of every point, on the learn and test rows."""
