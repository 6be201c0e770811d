"""The backend for a `tree_learner` other than "serial". Dask is imported only for a fit."""

from ..cpu import CPUBackend
from ..protocol import FitRequest, Trainable
from .tree_learner import TreeLearner


class DistributedBackend(CPUBackend):
    """Fits on a cluster. The fitted model predicts in this process."""

    def __init__(self, tree_learner: TreeLearner) -> None:
        self._tree_learner = tree_learner

    def fit(self, model: Trainable, request: FitRequest) -> None:
        if request.on_round:
            raise ValueError("The rounds of a fit on a cluster run on its workers, so it takes no on_round.")
        try:
            from .fitting import fit_on_cluster
        except ModuleNotFoundError as error:
            raise ImportError("This tree_learner needs Dask: install gbdt-harness with its extra [cluster].") from error
        if self._tree_learner.divides_rows:
            self._tree_learner.shard_limits.check_parameters(model.parameters)
        fit_on_cluster(model, self._tree_learner, request)
