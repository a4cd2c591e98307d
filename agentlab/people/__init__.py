"""People's trials, from the files of a study to the numbers that a fit replays."""
