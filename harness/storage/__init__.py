"""The run folder: its format, and reading and writing it."""
