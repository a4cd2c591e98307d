"""Puts the parts together into one loop, and runs it."""
