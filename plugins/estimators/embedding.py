"""A tree embedding predicts nothing by itself, so it is benchmarked in front of a linear model."""

from typing import Any


def before_linear_model(embedding: Any, classifies: bool) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline

    # Each tree adds a 1 to every row, so the penalty must grow with the trees to stay as strong.
    penalty = embedding.n_estimators / 10
    return make_pipeline(embedding, LogisticRegression(C=1 / penalty, max_iter=1000) if classifies else Ridge(penalty))
