"""This package checks for leakage: ways in which a test row's target could reach the model and inflate its score."""
