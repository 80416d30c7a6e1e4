"""Running generated code and comparing it with the scorer. Generating code never imports this."""
