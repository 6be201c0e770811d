"""Kernels that run rows down fitted trees."""
