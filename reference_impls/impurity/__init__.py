"""Trees that lower an impurity (CART, ID3 and C4.5), with their pruning and bootstrap samples.

A CART tree grows in compiled code, and each of a forest's threads takes whole trees. ID3 and C4.5 grow from Python,
one level at a time. Rows stay sorted by class, so a scan takes one class at a time, and its memory does not grow with
the number of classes.
"""
