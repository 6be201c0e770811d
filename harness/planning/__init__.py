"""From datasets, estimators and settings to the list of trials."""
