"""What a run folder holds, and reading and writing it safely."""
