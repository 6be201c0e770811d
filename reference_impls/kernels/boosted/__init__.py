"""Kernels for boosted trees: gradients, the growth loop, and the operations that it asks for."""
