"""This package turns what a user or a plugin supplies into what an estimator is shown."""
