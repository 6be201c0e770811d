"""From a matrix of values to the binned table that trees are grown on."""
