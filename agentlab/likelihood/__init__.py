"""Replays people's trials through an experiment's own parts, and scores their choices and ratings."""
