"""Histogram boosting on an NVIDIA GPU, through numba-cuda-mlir. The rows stay on the card; only nodes travel."""
