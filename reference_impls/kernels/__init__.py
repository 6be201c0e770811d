"""The compiled inner loops. They allocate nothing, and import only NumPy and Numba.

Each has few signatures, so that `compile_kernels()` can cover them all.
"""
