"""This package turns any source of data into a checked Table. It starts at `sources.load_all`."""
