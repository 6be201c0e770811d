"""The score to beat: what can be predicted without looking at any feature."""

from typing import Any, Self

import harness


class ClassPrior:
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        import numpy as np

        totals = np.bincount(y, sample_weight)
        self.shares = totals / totals.sum()
        return self

    def predict_proba(self, X: Any) -> Any:
        return self.shares[None].repeat(X.shape[0], axis=0)


class TargetMean:
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        import numpy as np

        self.mean = np.average(y, weights=sample_weight)
        return self

    def predict(self, X: Any) -> Any:
        return self.mean.repeat(X.shape[0])


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    return [
        harness.EstimatorSpec(
            "baseline",
            ClassPrior,
            TargetMean,
            description="The training rows' class shares, or their mean",
            handles=harness.Handles(categories=True, missing=True, sparse=True),
            vocabulary=harness.Vocabulary(family=None),
            is_baseline=True,
        )
    ]
