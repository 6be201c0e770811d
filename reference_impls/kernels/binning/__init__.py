"""Kernels that choose bin edges, bin values and bundle features."""
