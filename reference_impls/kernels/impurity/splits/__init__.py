"""Finding the best split of one node of an impurity tree."""
