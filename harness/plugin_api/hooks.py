"""The hooks that a plugin may implement. Each returns a list of values to register."""

from collections.abc import Iterable

import pluggy

from .specs import Comparison, DatasetSpec, EstimatorSpec, MetricSpec, Study, Suite

PROJECT = "harness"
hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


@_hookspec
def harness_estimators() -> Iterable[EstimatorSpec] | None:
    """Estimators for `-e`."""


@_hookspec
def harness_datasets() -> Iterable[DatasetSpec] | None:
    """Datasets for `-d`."""


@_hookspec
def harness_metrics() -> Iterable[MetricSpec] | None:
    """Metrics to compute for every trial of a task that they fit."""


@_hookspec
def harness_suites() -> Iterable[Suite] | None:
    """Named selections of datasets and estimators."""


@_hookspec
def harness_studies() -> Iterable[Study] | None:
    """Claims for `study` to test."""


@_hookspec
def harness_comparisons() -> Iterable[Comparison] | None:
    """What `verify` checks."""
