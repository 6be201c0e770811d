"""CatBoost's parts: oblivious (symmetric) trees, ordered boosting and ordered target statistics."""
