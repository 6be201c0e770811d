"""A plugin-based benchmarking harness for tree ensembles."""

from typing import TYPE_CHECKING, Any

from .cluster.connections import require_dask
from .cluster.local import local_cluster
from .errors import UsageError
from .hooks import hookimpl
from .specs import (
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
from .vocabulary import Fixed, Native, Vocabulary
from .workers.stopping import EarlyStopping

if TYPE_CHECKING:
    from .api import Changes, Model, Results, compare, fit, report, run
    from .plugin_tools import Conclusions, Conformance, Interval, Lab, Trials, check, study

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
        from . import api, plugin_tools

        return getattr(api if name in api.__all__ else plugin_tools, name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
