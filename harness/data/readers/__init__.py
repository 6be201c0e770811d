"""This package opens a user's file as named columns, starting at `formats.open_table`. `inference` then types them."""
