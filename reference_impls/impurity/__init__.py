"""Trees that lower an impurity (CART, ID3 and C4.5), with their pruning and bootstrap samples."""
