"""A plugin-based benchmarking harness for tree ensembles."""

from typing import TYPE_CHECKING, Any

from harness.core.errors import UsageError
from harness.execution.dask.connections import require_dask
from harness.execution.dask.local import local_cluster
from harness.plugin_api.early_stopping import EarlyStopping
from harness.plugin_api.hooks import hookimpl
from harness.plugin_api.specs import (
    Agreement,
    Comparison,
    Dataset,
    DatasetSpec,
    EstimatorSpec,
    Finding,
    Fitted,
    Handles,
    MetricSpec,
    Range,
    Study,
    Suite,
)
from harness.plugin_api.vocabulary import Fixed, Native, Vocabulary

if TYPE_CHECKING:
    from harness.api import (
        Changes,
        Conclusions,
        Conformance,
        Interval,
        Lab,
        Model,
        Results,
        Trials,
        check,
        compare,
        fit,
        report,
        run,
        study,
    )

__all__ = [
    "Agreement",
    "Changes",
    "Comparison",
    "Conclusions",
    "Conformance",
    "Dataset",
    "DatasetSpec",
    "EarlyStopping",
    "EstimatorSpec",
    "Finding",
    "Fitted",
    "Fixed",
    "Handles",
    "Interval",
    "Lab",
    "MetricSpec",
    "Model",
    "Native",
    "Range",
    "Results",
    "Study",
    "Suite",
    "Trials",
    "UsageError",
    "Vocabulary",
    "check",
    "compare",
    "fit",
    "hookimpl",
    "local_cluster",
    "report",
    "require_dask",
    "run",
    "study",
]


def __getattr__(name: str) -> Any:
    # These bring in pandas and scikit-learn, which `--help`, `list` and plugins should not wait for.
    if name in __all__:
        from harness import api

        return getattr(api, name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
