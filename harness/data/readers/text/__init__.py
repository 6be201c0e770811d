"""This package reads the formats that are text, starting at `formats.open_text`."""
