"""One worker's share of the rows, and what must be agreed with the other workers about them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import is_classifier

from ...boosting.losses import Loss
from ...boosting.sampling.row_samplers import RowSampler
from ...boosting.training_state import TrainingState
from ...core.input_forms import plain_table
from ...core.inputs import Categories, Examples
from ...core.sample_weights import weight_of_one_row
from ...core.thread_pool import ThreadPool
from ...kernels.runtime.compiler import Array
from .peers import Peers
from .placement import Part

if TYPE_CHECKING:
    from ...estimators.base.booster import Booster


def joined(parts: Sequence[Part]) -> Part:
    parts = [tuple(map(plain_table, part)) for part in parts]
    return parts[0] if len(parts) == 1 else tuple(map(_stacked, zip(*parts, strict=True)))


def _stacked(blocks: Sequence[Any]) -> Any:
    if isinstance(blocks[0], pd.DataFrame | pd.Series):
        return pd.concat(blocks, ignore_index=True)
    return scipy.sparse.vstack(blocks) if scipy.sparse.issparse(blocks[0]) else np.concatenate(blocks)


def training_examples(model: Booster, peers: Peers, X: Any, y: Any, weights: Any = None) -> Examples:
    """Teaches the model the categories and the classes of all the shards."""
    model.categories_ = _all_categories(X, peers)
    matrix, y = model._matrix(X, training=True), model._checked_targets(y)
    if len(set(peers.all_gather((matrix.shape[1], scipy.sparse.issparse(matrix))))) > 1:
        raise ValueError("The partitions of X must have the same columns, and be all dense or all sparse.")
    extremes = np.unique(y) if is_classifier(model) else y[[y.argmin(), y.argmax()]]
    model._targets(np.concatenate(peers.all_gather(extremes)), training=True)
    return held_examples(model, peers, Examples(matrix, y, None), _scaled_weights(weights, peers))


def _scaled_weights(weights: Any, peers: Peers) -> Array | None:
    """As a booster scales them in one process. The mean is that of all the shards."""
    if weights is None:
        return None
    own = np.asarray(weights, np.float64)
    total, rows = np.sum(peers.all_gather((own[own > 0].sum(), np.sum(own > 0))), axis=0)
    return own / weight_of_one_row(total, rows) if rows else own


def held_examples(model: Booster, peers: Peers, rows: Examples, weights: Any) -> Examples:
    """A shard may be without weight, so long as not all are."""
    is_weightless = weights is not None and not np.any(weights)
    if all(peers.all_gather(is_weightless)):
        raise ValueError("Sample weights must contain at least one non-zero number.")
    examples = model._examples(rows.matrix, rows.y, None if is_weightless else weights, training=False)
    return Examples(examples.matrix, examples.y, np.zeros(len(examples.y), np.float32)) if is_weightless else examples


def _all_categories(X: Any, peers: Peers) -> Categories:
    own = {position: X.iloc[:, position].drop_duplicates() for position in Categories.learn(X).levels}
    shards = peers.all_gather(own)
    levels: dict[int, pd.Index] = {}
    for position in sorted({position for shard in shards for position in shard}):
        values = pd.concat([shard[position] for shard in shards if position in shard])
        levels |= {position: Categories.learn(values.astype("category").to_frame()).levels[0]}
    return Categories(levels)


class ShardTrainingState(TrainingState):
    def __init__(self, peers: Peers, training: Examples, validation: Examples | None, pool: ThreadPool) -> None:
        super().__init__(training, validation, pool)
        self._peers = peers
        self._random: np.random.Generator | None = None

    def best_constants(self, loss: Loss) -> Array:
        """A few weighted rows stand for each shard: one for each class, or one with the mean."""
        y, weights = self._training.y, self._training.weights
        if y.dtype.kind == "i":
            totals = np.bincount(y, weights).astype(float)
            values = np.arange(len(totals), dtype=y.dtype)
        else:
            totals = np.array([len(y) if weights is None else weights.sum(dtype=np.float64)], float)
            values = np.array([np.average(y, weights=weights) if totals[0] else 0.0])
        return loss.initial_scores(*joined(self._peers.all_gather((values, totals))))

    def sample(self, sampler: RowSampler, random: np.random.Generator) -> Array | None:
        # The shared generator draws the features, so it must not move on by the size of a shard.
        self._random = self._random or random.spawn(self._peers.size)[self._peers.rank]
        return super().sample(sampler, self._random)

    def sampled_nothing(self) -> bool:
        return len(self._samples_have_rows) > 0 and all(self._peers.all_gather(super().sampled_nothing()))

    def validation_predictions(self, loss: Loss) -> tuple[Array, Array, Array | None]:
        """Those of all the shards, since a metric need not be a sum over rows."""
        shards = self._peers.all_gather(super().validation_predictions(loss))
        y, predictions, weights = zip(*(own for own in shards if own[2] is None or own[2].any()), strict=True)
        return np.concatenate(y), np.concatenate(predictions), None if weights[0] is None else np.concatenate(weights)

    def _validation_sums(self, loss: Loss) -> tuple[float, float]:
        total, weight = np.sum(self._peers.all_gather(super()._validation_sums(loss)), axis=0)
        return float(total), float(weight)
