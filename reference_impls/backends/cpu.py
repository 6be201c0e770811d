"""The default backend: the threads of this process. It refuses nothing."""

from ..core.inputs import Matrix
from ..kernels.runtime.compiler import Array
from ..model.trees import Ensemble
from .protocol import FitRequest, Trainable, validation_examples


class CPUBackend:
    def fit(self, model: Trainable, request: FitRequest) -> None:
        training = model.learn_table(request.training)
        recipe = model.recipe()
        model.boost(recipe, training, validation_examples(model, training, request.validation), request)

    def raw_scores(self, ensemble: Ensemble, matrix: Matrix, n_jobs: int | None) -> Array:
        return ensemble.raw_scores(matrix, n_jobs)
