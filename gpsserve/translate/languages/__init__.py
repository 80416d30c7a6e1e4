"""One module a language. Its `write(plan, options)` gives the source text."""
