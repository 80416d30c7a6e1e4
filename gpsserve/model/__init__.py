"""What a model computes: inputs, terms, a link, and the scorer."""
