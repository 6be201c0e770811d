"""From any source of data to one checked Table."""
