"""Histogram boosting on an NVIDIA GPU, through numba-cuda-mlir. The rows stay on the GPU; only nodes travel."""
