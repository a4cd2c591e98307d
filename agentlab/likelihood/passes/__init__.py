"""Passes that turn the program of a replay into a small function of the settings, and of their derivatives."""
