"""The command, its verbs, and what the terminal shows."""
