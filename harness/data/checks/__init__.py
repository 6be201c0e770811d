"""Leaks: ways in which a test row's target could reach the model, and make a score too good."""
