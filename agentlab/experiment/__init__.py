"""A composed experiment: what learners and tests are handed."""
