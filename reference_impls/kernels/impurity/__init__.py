"""Kernels for trees that lower an impurity: CART and its forests, ID3 and C4.5.

Such trees are deep, so nearly all their nodes are small, and a forest tries other features in each. Nothing is kept
from one node to the next, and a node's search costs in proportion to its rows, however many bins a feature has.
"""
