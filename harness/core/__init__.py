"""Small parts that every layer uses. They know nothing of the rest of the harness."""
