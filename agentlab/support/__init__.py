"""Errors, files, notices, tables and intervals: what knows nothing of agents."""
