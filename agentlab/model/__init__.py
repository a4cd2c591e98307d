"""The interfaces of the parts, and the channels through which they meet."""
