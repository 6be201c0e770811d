"""The claim about what distributed training sends. Without Dask it is not on offer."""

import importlib.util
from collections.abc import Iterator

import harness
from harness import Finding

from .expectations import LOWER, specs

_SHARED = "n_estimators=30,max_depth=5"


def traffic(lab: harness.Lab) -> Iterator[Finding]:
    [ours] = specs("ref-lightgbm-voting", _SHARED)
    [official] = specs("lightgbm-dask", "tree_learner=voting", shared=_SHARED)
    scattered, reduced = specs("ref-lightgbm-data", "reduce_scatter=True", "reduce_scatter=False", shared=_SHARED)
    narrow = lab.run("dense[rows=30000,features=100]", [ours, official, scattered, reduced], folds=3)
    wide = lab.run("dense[rows=30000,features=400]", [ours, official], folds=3)
    for spec, measure in ((ours, "training_bytes"), (official, "loopback_bytes")):
        growth = wide.mean(wide.values(spec, measure) / narrow.values(spec, measure), independent=True)
        yield Finding("Voting's traffic at 400 features over that at 100", spec.partition("[")[0], growth, at_most=1.25)
    shares = narrow.values(scattered, "training_bytes") / narrow.values(reduced, "training_bytes")
    ratio = narrow.mean(shares, independent=True)
    yield Finding("Traffic with reduce-scatter over all-reduce's", "ref-lightgbm-data", ratio, **LOWER)


@harness.hookimpl
def harness_studies() -> list[harness.Study]:
    study = harness.Study(
        "traffic",
        "Voting-parallel traffic does not grow with the number of features; reduce-scatter sends less than all-reduce.",
        traffic,
        "Two workers, 30 trees. Ours counts the bytes that it sends while growing them. For LightGBM they are the "
        "system's count on loopback, which includes agreeing on the bins.",
    )
    return [study] if importlib.util.find_spec("distributed") else []
