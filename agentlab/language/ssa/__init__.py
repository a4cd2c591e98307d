"""Builders of a program in SSA form. They know numbers, arrays and control flow, and nothing of Python's syntax."""
