"""A boosting recipe, with the parts that touch rows exchanged for the GPU's."""

from dataclasses import replace

from ...boosting.learners import TreePerOutput
from ...boosting.loop import Recipe
from ...boosting.tree_methods import Histograms
from ...oblivious.learner import ObliviousTrees
from .grower import DeviceHistograms
from .oblivious_trees import DeviceObliviousTrees
from .training_state import DeviceTrainingState


def on_device(recipe: Recipe) -> Recipe:
    learner = recipe.learner
    recipe = replace(recipe, training_state=DeviceTrainingState)
    if isinstance(learner, ObliviousTrees):
        return replace(recipe, learner=DeviceObliviousTrees(learner))
    assert isinstance(learner, TreePerOutput)
    assert isinstance(learner.method, Histograms)
    return replace(recipe, learner=replace(learner, method=DeviceHistograms(learner.method.bin_mapper)))
