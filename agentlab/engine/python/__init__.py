"""The back end in which Python itself runs the parts, one trial at a time."""
