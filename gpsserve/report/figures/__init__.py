"""Every figure once, as plotly's JSON. The report draws it, and a notebook gets it as a plotly Figure."""
