"""One worker's share of the rows, and what must be agreed with the other workers about them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from ...binning.bin_edges import BinEdges, BinMapper, with_a_bin_for_each_category
from ...binning.quantile_sketch import POINTS_PER_BIN, merge, prune
from ...boosting.losses import Loss
from ...boosting.sampling.row_samplers import RowSampler
from ...boosting.training_state import TrainingState
from ...boosting.tree_methods import TrainingData
from ...core.input_forms import plain_table
from ...core.inputs import Categories, Examples, Matrix
from ...core.loss_context import LossContext
from ...core.sample_weights import weight_of_one_row
from ...core.thread_pool import ThreadPool
from ...kernels.runtime.compiler import Array
from ..protocol import Trainable
from .peers import Peers
from .placement import Part


def joined(parts: Sequence[Part]) -> Part:
    parts = [tuple(map(plain_table, part)) for part in parts]
    return parts[0] if len(parts) == 1 else tuple(map(_stacked, zip(*parts, strict=True)))


def _stacked(blocks: Sequence[Any]) -> Any:
    if isinstance(blocks[0], pd.DataFrame | pd.Series):
        return pd.concat(blocks, ignore_index=True)
    return scipy.sparse.vstack(blocks) if scipy.sparse.issparse(blocks[0]) else np.concatenate(blocks)


def training_examples(model: Trainable, peers: Peers, X: Any, y: Any, weights: Any = None) -> Examples:
    """Encode this worker's shard. The model learns the categories and the classes of all the shards."""
    matrix = model.learn_columns(X, _all_categories(X, peers))
    y = model.checked_targets(y)
    if len(set(peers.all_gather((matrix.shape[1], scipy.sparse.issparse(matrix))))) > 1:
        raise ValueError("The partitions of X must have the same columns, and be all dense or all sparse.")
    extremes = np.unique(y) if model.is_classifier else y[[y.argmin(), y.argmax()]]
    model.learn_targets(np.concatenate(peers.all_gather(extremes)))
    return shard_examples(model, peers, matrix, y, _scaled_weights(weights, peers))


def _scaled_weights(weights: Any, peers: Peers) -> Array | None:
    """Scale the weights as a booster does in one process, by the mean over all the shards."""
    if weights is None:
        return None
    local = np.asarray(weights, np.float64)
    total, rows = np.sum(peers.all_gather((local[local > 0].sum(), np.sum(local > 0))), axis=0)
    return local / weight_of_one_row(total, rows) if rows else local


def shard_examples(model: Trainable, peers: Peers, matrix: Matrix, y: Any, weights: Any = None) -> Examples:
    """Check a shard's targets and weights. Its weights may all be zero, so long as some other shard's are not."""
    is_weightless = weights is not None and not np.any(weights)
    if all(peers.all_gather(is_weightless)):
        raise ValueError("Sample weights must contain at least one non-zero number.")
    if is_weightless:
        return replace(model.examples(matrix, y), weights=np.zeros(matrix.shape[0], np.float32))
    return model.examples(matrix, y, weights)


def _all_categories(X: Any, peers: Peers) -> Categories:
    local_values = {position: X.iloc[:, position].drop_duplicates() for position in Categories.learn(X).levels}
    shards = peers.all_gather(local_values)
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
        """Summarise each shard as a few weighted rows: one for each class, or one with the mean target."""
        y = self._training.y
        weights = self._training.weights
        if y.dtype.kind == "i":
            totals = np.bincount(y, weights).astype(float)
            values = np.arange(len(totals), dtype=y.dtype)
        else:
            totals = np.array([len(y) if weights is None else weights.sum(dtype=np.float64)], float)
            values = np.array([np.average(y, weights=weights) if totals[0] else 0.0])
        return loss.initial_scores(LossContext(*joined(self._peers.all_gather((values, totals)))))

    def sample(self, sampler: RowSampler, random: np.random.Generator) -> Array | None:
        # The shared generator draws the features, so it must not advance by the size of a shard.
        self._random = self._random or random.spawn(self._peers.size)[self._peers.rank]
        return super().sample(sampler, self._random)

    def sampled_nothing(self) -> bool:
        return len(self._samples_have_rows) > 0 and all(self._peers.all_gather(super().sampled_nothing()))

    def validation_predictions(self, loss: Loss) -> tuple[Array, Array, Array | None]:
        """Gather the rows of all the shards, since a metric need not be a sum over rows."""
        shards = self._peers.all_gather(super().validation_predictions(loss))
        weighted_shards = [
            (y, predictions, weights) for y, predictions, weights in shards if weights is None or weights.any()
        ]
        y, predictions, weights = zip(*weighted_shards, strict=True)
        return np.concatenate(y), np.concatenate(predictions), None if weights[0] is None else np.concatenate(weights)

    def _validation_sums(self, loss: Loss) -> tuple[float, float]:
        total, weight = np.sum(self._peers.all_gather(super()._validation_sums(loss)), axis=0)
        return float(total), float(weight)


def find_bin_edges(bin_mapper: BinMapper, training_data: TrainingData, peers: Peers) -> list[BinEdges]:
    """Find every feature's bin edges from the shards' quantile sketches.

    Each worker merges its share of the features.
    """
    matrix = training_data.matrices[0]
    weights = training_data.weights
    total = matrix.shape[0] if weights is None else weights.sum(dtype=np.float64)
    summarise = partial(prune, points=POINTS_PER_BIN * bin_mapper.max_bins, total=total)
    local_sketches = bin_mapper.over_sample(summarise, matrix, weights, training_data.pool)
    shares = peers.all_to_all(
        [
            [local_sketches[feature] for feature in share]
            for share in np.array_split(range(len(local_sketches)), peers.size)
        ]
    )
    bin_edges = [bin_mapper.cut(*merge(sketches)) for sketches in zip(*shares, strict=True)]
    all_edges = [feature for share in peers.all_gather(bin_edges) for feature in share]
    return with_a_bin_for_each_category(all_edges, training_data.categories)
