"""From a part's Python to what the engines run."""
