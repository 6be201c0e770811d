"""A fit on a cluster: what the caller's process does, and what each worker does."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import cloudpickle
import distributed
import numpy as np
from sklearn.base import clone

from ...boosting.custom_loss import Objective
from ...boosting.grower import Grower
from ...boosting.loop import StoppingRule
from ...boosting.tree_methods import Histograms, TrainingData
from ...core.inputs import Examples
from ...kernels.shared.layout import TreeParams
from . import placement, shards
from .growers.data_parallel import DataParallel
from .growers.feature_parallel import FeatureParallel
from .growers.voting_parallel import VotingParallel
from .peers import Peers, WorkerGroup
from .placement import Part
from .tree_learner import TreeLearner

if TYPE_CHECKING:
    from ...estimators.base.booster import Booster

_GROWERS: dict[str, Callable[..., Grower]] = {
    "feature": FeatureParallel,
    "data": DataParallel,
    "voting": VotingParallel,
}


def fit(model: Booster, training: Part, validation: Part | None, stopping: StoppingRule | None) -> dict[str, Any]:
    """The attributes of the fitted model."""
    shares_rows = _check(model)
    client = placement.current_client()
    workers = sorted(client.nthreads())
    parts, held_out = (
        placement.without_empty(client, placement.parts_of(client, own)) if own else []
        for own in (training, validation)
    )
    if not parts or (validation and not held_out):
        raise ValueError(f"{'The validation X' if parts else 'X'} has no rows.")
    shards, validation_shards = dict.fromkeys(workers, parts), dict.fromkeys(workers, held_out)
    if shares_rows:
        # Ranks follow the rows, not the workers' addresses, so the same shards give the same model on any cluster.
        dealt = [(worker, hand) for worker, hand in placement.deal(client, parts, workers).items() if hand]
        keys = [part.key for part in parts]
        shards = dict(sorted(dealt, key=lambda own: keys.index(own[1][0].key)))
        validation_shards = placement.deal(client, held_out, list(shards)) if held_out else validation_shards

    blank = clone(model)
    if blank.random_state is None:  # each worker would draw its own
        blank.random_state = np.random.randint(2**31)
    pickled = cloudpickle.dumps((blank, stopping))  # the scheduler need not be able to import a user's objective
    arguments = {
        worker: (pickled, hand, validation_shards[worker] if validation else None) for worker, hand in shards.items()
    }
    outcomes = placement.run_together(client, _fit_here, arguments)
    traffic = {name: sum(own[name] for own in outcomes) for name in ("setup_bytes_", "training_bytes_")}
    return dict(outcomes[0] | traffic)


def _check(model: Booster) -> bool:
    """Whether each worker has only a share of the rows."""
    kind = model._tree_learner().kind
    lacks = {
        f"tree_method={(method := getattr(model, 'tree_method', 'hist'))!r}": method != "hist",
        "max_bins=None": getattr(model, "max_bins", 0) is None,
        "category_encoder": model.category_encoder is not None,
        "objective with its own `start`": isinstance(model.objective, Objective) and model.objective.start,
    }
    if kind != "feature" and (refused := [name for name, is_given in lacks.items() if is_given]):
        raise ValueError(f"tree_learner={kind!r} takes no {refused[0]}, which would need all the rows in one place.")
    return kind != "feature"


def _fit_here(
    group: WorkerGroup, rank: int, pickled_model: bytes, parts: list[Part], held_out: list[Part] | None
) -> dict[str, Any]:
    with Peers(group, rank) as peers:
        model, stopping = cloudpickle.loads(pickled_model)
        model.n_jobs = model.n_jobs or distributed.get_worker().state.nthreads
        learner, (X, y, *weights) = model._tree_learner(), shards.joined(parts)
        if learner.kind == "feature":
            training = model._learn_table(X, y, *weights)
            validation = model._validation_examples(training, held_out and shards.joined(held_out))
            recipe = model._recipe()
        else:
            training = shards.training_examples(model, peers, X, y, *weights)
            validation = None if held_out is None else _validation_shard(model, peers, training, y, held_out)
            recipe = replace(model._recipe(), training_state=partial(shards.ShardTrainingState, peers))
        method = _OnCluster(recipe.learner.method, learner, peers)
        recipe = replace(recipe, learner=replace(recipe.learner, method=method))
        model._boost(recipe, training, validation, stopping=stopping)
    fitted = {name: value for name, value in vars(model).items() if name.endswith("_") and rank == 0}
    return fitted | {
        "setup_bytes_": method.setup_bytes,
        "training_bytes_": peers.bytes_sent - method.setup_bytes,
        "exchanges_": peers.exchanges,
    }


def _validation_shard(model: Booster, peers: Peers, training: Examples, y: Any, parts: list[Part]) -> Examples:
    if not parts:  # a row without weight keeps this worker in step with the others
        return shards.held_examples(model, peers, Examples(training.matrix[:1], np.asarray(y)[:1], None), np.zeros(1))
    X, y, *weights = shards.joined(parts)
    rows = Examples(model._matrix(X, training=False, like=training.matrix), y, None)
    return shards.held_examples(model, peers, rows, *weights or [None])


@dataclass
class _OnCluster:
    """A tree method that bins as `histograms` does, and grows with the other workers."""

    histograms: Histograms
    learner: TreeLearner
    peers: Peers
    setup_bytes: int = 0

    def start(self, training_data: TrainingData, params: TreeParams) -> Grower:
        grower = _GROWERS[self.learner.kind](self.histograms, training_data, params, self.peers, self.learner)
        self.setup_bytes = self.peers.bytes_sent
        return grower
