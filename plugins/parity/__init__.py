"""What `verify` compares."""
