"""Shares lives out among threads, and among processes if a part runs in Python."""
