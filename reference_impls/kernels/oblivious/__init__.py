"""Kernels for oblivious (symmetric) trees, in which all the nodes of a level share one split.

Bit d of a leaf's number is its side at depth d.
"""
