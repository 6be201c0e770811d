"""Opening a user's file as named columns. Libraries decode and parse; `..cells` decides what the cells mean."""
