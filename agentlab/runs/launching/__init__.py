"""Starts runs and sweeps, and takes them to their end."""
