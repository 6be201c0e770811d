"""Row samplers, which choose and reweight the rows that each boosting round learns from."""
