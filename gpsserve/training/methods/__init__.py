"""Ways of walking a path."""
