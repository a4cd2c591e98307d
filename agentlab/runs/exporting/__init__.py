"""Takes a finished run out, as tables or as a network."""
