"""Sorts runs into conditions, and finds the independent values that a comparison may count."""
