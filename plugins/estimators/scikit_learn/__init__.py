"""scikit-learn's estimators, and the conventions that the in-house ones share with them."""
