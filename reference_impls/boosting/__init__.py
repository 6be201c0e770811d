"""The gradient boosting loop, and the parts from which an algorithm makes its recipe."""
