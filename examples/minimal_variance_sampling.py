"""Minimal-variance sampling (Ibragimov and Gusev, 2019): keep each row with a chance in step with its gradient.

python -m harness run --plugin examples/minimal_variance_sampling.py -d flights -e mvs -e ref-lightgbm
"""

import numpy as np

import harness

SHARE = 0.3
REGULARISER = 0.1


def minimal_variance(gradients, hessians, random):
    squares = gradients**2 + REGULARISER * hessians**2
    sizes = np.sqrt(squares.reshape(len(squares), -1).sum(axis=1))  # with several classes, over them all
    threshold = sizes.mean() / SHARE
    for _ in range(4):  # rows above the threshold are kept for sure, which leaves more for the others
        threshold *= np.minimum(sizes / threshold, 1).mean() / SHARE
    chances = np.minimum(sizes / threshold, 1)
    return (random.random(len(sizes), np.float32) < chances) / np.maximum(chances, 1e-12)


@harness.hookimpl
def harness_estimators():
    return [harness.EstimatorSpec("mvs", base="ref-lightgbm", params={"row_sampler": minimal_variance})]
