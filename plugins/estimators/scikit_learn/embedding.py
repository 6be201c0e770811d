"""A tree embedding predicts nothing by itself, so it is benchmarked in front of a linear model."""

from typing import Any, Self


class BeforeLinearModel:
    def __init__(self, embedding: Any, classifies: bool) -> None:
        from sklearn.linear_model import LogisticRegression, Ridge

        # Each tree adds a 1 to every row, so the penalty must grow with the trees to stay as strong.
        penalty = embedding.n_estimators / 10
        self.embedding = embedding
        self.model = LogisticRegression(alpha=penalty, max_iter=1000) if classifies else Ridge(penalty)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.model.fit(self.embedding.fit_transform(X), y, sample_weight=sample_weight)
        return self

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(self.embedding.transform(X))

    def predict(self, X: Any) -> Any:
        return self.model.predict(self.embedding.transform(X))
