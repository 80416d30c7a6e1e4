"""From the user's table to the rows and columns that the engine takes."""
