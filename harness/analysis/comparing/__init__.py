"""What changed between two runs, or between two environments of one run."""
