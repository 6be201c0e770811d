"""Finding the best split of one feature in one node of a boosted tree."""
