"""AdaBoost: SAMME for classification and AdaBoost.R2 for regression, on one shared loop."""
