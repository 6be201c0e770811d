"""What `check`, `study` and `verify` show in the terminal. Nothing is judged here."""
