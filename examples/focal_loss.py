"""Focal loss (Lin et al., 2017), which spends less on the rows that are already easy.

python -m harness run --plugin examples/focal_loss.py -d credit -e focal -e ref-lightgbm --metric roc_auc
"""

import numpy as np

import harness

GAMMA = 2


def focal(y, scores):
    """The derivatives of −(1 − p)^γ log p, where p is the probability of the row's own class."""
    sign = 2 * y - 1
    p = 1 / (1 + np.exp(-sign * scores))
    weight = (1 - p) ** GAMMA
    pull = GAMMA * p * np.log(p) - (1 - p)
    gradient = sign * weight * pull
    hessian = weight * p * ((1 - p) * (GAMMA * np.log(p) + GAMMA + 1) - GAMMA * pull)
    return gradient, hessian


@harness.hookimpl
def harness_estimators():
    return [harness.EstimatorSpec("focal", base="ref-lightgbm", params={"objective": focal}, tasks=["binary"])]
