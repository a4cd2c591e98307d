"""What made a run: its code, its files and its machines."""
