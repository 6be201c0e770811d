"""LightGBM's three ways to divide the growing of a tree among workers."""
