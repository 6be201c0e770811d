"""A fit on a cluster: what the caller's process does, and what each worker does."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cloudpickle
import distributed
import numpy as np

from ...boosting.grower import Grower
from ...boosting.learners import TreePerOutput
from ...boosting.tree_methods import TrainingData, TreeMethod
from ...core.inputs import Examples
from ...kernels.shared.layout import TreeParams
from ..protocol import FitRequest, Trainable, validation_examples
from . import placement, shards
from .growers.data_parallel import DataParallel
from .growers.feature_parallel import FeatureParallel
from .growers.voting_parallel import VotingParallel
from .peers import Peers, WorkerGroup
from .placement import Part
from .tree_learner import TreeLearner

_GROWERS: dict[str, Callable[..., Grower]] = {
    "feature": FeatureParallel,
    "data": DataParallel,
    "voting": VotingParallel,
}


@dataclass(frozen=True)
class _WorkerResult:
    fitted_attributes: dict[str, Any]  # Every worker has the same model, so only the first sends it.
    setup_bytes: int
    training_bytes: int
    exchanges: int


def fit_on_cluster(model: Trainable, learner: TreeLearner, request: FitRequest) -> None:
    client = placement.current_client()
    workers = sorted(client.nthreads())
    training_parts = placement.nonempty_parts(client, request.training)
    validation_parts = placement.nonempty_parts(client, request.validation) if request.validation else []
    if not training_parts:
        raise ValueError("X has no rows.")
    if request.validation and not validation_parts:
        raise ValueError("The validation X has no rows.")

    if learner.divides_rows:
        training_shards = _ranked_shards(client, training_parts, workers)
        validation_shards = placement.assign_parts(client, validation_parts, list(training_shards))
    else:
        training_shards = dict.fromkeys(workers, training_parts)
        validation_shards = dict.fromkeys(workers, validation_parts)

    # These travel as bytes, so that the scheduler need not be able to import a user's objective.
    pickled = cloudpickle.dumps((model.replica(), learner, request.stopping))
    arguments = {
        worker: (pickled, shard, validation_shards[worker] if request.validation else None)
        for worker, shard in training_shards.items()
    }
    results: list[_WorkerResult] = placement.run_together(client, _fit_on_worker, arguments)
    traffic = {
        "setup_bytes_": sum(result.setup_bytes for result in results),
        "training_bytes_": sum(result.training_bytes for result in results),
        "exchanges_": results[0].exchanges,
    }
    model.adopt(results[0].fitted_attributes | traffic)


def _ranked_shards(client: Any, parts: list[Any], workers: list[str]) -> dict[str, list[Any]]:
    """Give each worker its parts, and order the workers that got any by their first part.

    Ranks thus follow the rows and not the addresses, so the same shards give the same model on any cluster.
    """
    assigned = placement.assign_parts(client, parts, workers)
    keys = [part.key for part in parts]
    busy_workers = [worker for worker in workers if assigned[worker]]
    busy_workers.sort(key=lambda worker: keys.index(assigned[worker][0].key))
    return {worker: assigned[worker] for worker in busy_workers}


def _fit_on_worker(
    group: WorkerGroup, rank: int, pickled: bytes, training_parts: list[Part], validation_parts: list[Part] | None
) -> _WorkerResult:
    model: Trainable
    learner: TreeLearner
    with Peers(group, rank) as peers:
        model, learner, stopping = cloudpickle.loads(pickled)
        model.default_to_threads(distributed.get_worker().state.nthreads)
        request = FitRequest(
            training=shards.joined(training_parts),
            validation=shards.joined(validation_parts) if validation_parts else None,
            stopping=stopping,
        )
        if learner.divides_rows:
            training = shards.training_examples(model, peers, *request.training)
            validation = None if validation_parts is None else _validation_shard(model, peers, training, request)
            recipe = replace(model.recipe(), training_state=partial(shards.ShardTrainingState, peers))
            learner.shard_limits.check_loss(recipe.loss)
        else:
            training = model.learn_table(request.training)
            validation = validation_examples(model, training, request.validation)
            recipe = model.recipe()
        assert isinstance(recipe.learner, TreePerOutput)
        method = _DistributedHistograms(recipe.learner.method, learner, peers)
        model.boost(replace(recipe, learner=replace(recipe.learner, method=method)), training, validation, request)
    return _WorkerResult(
        fitted_attributes=model.fitted_attributes() if rank == 0 else {},
        setup_bytes=method.setup_bytes,
        training_bytes=peers.bytes_sent - method.setup_bytes,
        exchanges=peers.exchanges,
    )


def _validation_shard(model: Trainable, peers: Peers, training: Examples, request: FitRequest) -> Examples:
    if request.validation is None:
        # This worker got no validation rows. One row without weight keeps it in step with the others.
        first_target = np.asarray(request.training[1])[:1]
        return shards.shard_examples(model, peers, training.matrix[:1], first_target, np.zeros(1))
    X, *targets_and_weights = request.validation
    return shards.shard_examples(model, peers, model.encode(X, like=training.matrix), *targets_and_weights)


@dataclass
class _DistributedHistograms:
    """A tree method that bins as `histograms` does, and grows with the other workers."""

    histograms: TreeMethod
    learner: TreeLearner
    peers: Peers
    setup_bytes: int = 0

    def start(self, training_data: TrainingData, params: TreeParams) -> Grower:
        grower = _GROWERS[self.learner.kind](self.histograms, training_data, params, self.peers, self.learner)
        self.setup_bytes = self.peers.bytes_sent
        return grower
