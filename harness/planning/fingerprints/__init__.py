"""Telling which code an estimator or a metric depends on, so that an edit to it runs the saved trials again."""
