"""An estimator with its parameters, ready to be sent to a worker."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cloudpickle

from harness.core.digests import digest_of
from harness.core.errors import UsageError, describe, unknown
from harness.core.failures import Failure
from harness.core.signatures import keywords_of
from harness.core.spec_strings import ParsedSpec
from harness.core.tasks import TASK_NAMES, Task
from harness.data.encoding import Encoded, Encodings
from harness.data.table import Table
from harness.plugin_api.early_stopping import EarlyStopping
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import EstimatorSpec, Handles, MetricSpec, Range, SearchSpace
from harness.plugin_api.vocabulary import Parameters
from harness.storage.records import Settings
from harness.workers.messages import EstimatorCode, FitSettings, ModelFactory

from .column_positions import check_positions
from .fingerprints import Code, Fingerprinter
from .parameters import Resolved, on_device, resolve
from .virtual_envs.preparing import Environments, ReadyEnvironment

_PROBE_ROUNDS, _PROBE_PATIENCE = 10, 2


@dataclass(frozen=True)
class Setup:
    parameters: Resolved
    handles: Handles
    may_shift_target: bool
    is_baseline: bool
    metric: MetricSpec | None  # what early stopping watches, if not the estimator's own loss

    def for_split(self, index: int) -> Setup:
        return replace(self, parameters=self.parameters.for_split(index))

    def encode(self, encodings: Encodings) -> Encoded:
        return encodings.of(self.handles, self.parameters.stops_early, self.may_shift_target)

    def fit_settings(self, encoded: Encoded) -> FitSettings:
        keywords, schedule = self.parameters.keywords, self.parameters.schedule
        stopping, probe = None, None
        if schedule and self.metric:
            stopping = EarlyStopping(schedule.patience, self.metric, encoded.target.restore_answers)
        if schedule and (schedule.rounds is None or schedule.rounds > schedule.patience):
            brief = schedule.keywords(_PROBE_ROUNDS, _PROBE_PATIENCE)
            probe = brief and {**keywords, **brief}
        most_rounds = schedule.rounds if schedule else None
        return FitSettings(keywords, self.parameters.warm_up_keywords, stopping, probe, most_rounds, self.is_baseline)

    def pickled_settings(self, encoded: Encoded) -> bytes:
        return bytes(cloudpickle.dumps(self.fit_settings(encoded)))


@dataclass(frozen=True)
class ConfiguredEstimator:
    """For one task, one metric and one number of threads."""

    bundle: EstimatorCode
    code: Code
    setup: Setup
    search_space: SearchSpace  # empty if there is nothing to search
    configure: Callable[[Parameters, int], Setup]  # for a point of that space, and a number of threads
    threads: int
    by_position: Collection[str]  # its native settings that name columns by their position
    python: str | None = None  # the version in its own environment, if it has one

    def setup_with(self, point: Parameters) -> Setup:
        return self.configure(point, self.threads)

    def on_threads(self, threads: int) -> ConfiguredEstimator:
        if threads == self.threads:
            return self
        return replace(self, setup=self.configure({}, threads), threads=threads)

    def check_positions(self, name: str, table: Table) -> None:
        """A search may name columns too, in any of the values that it lists."""
        lists = {key: values for key, values in self.search_space.items() if not isinstance(values, Range)}
        points = [
            {key: value} for key, values in lists.items() for value in values if not isinstance(value, int | float)
        ]
        for setup in (self.setup, *map(self.setup_with, points)):
            check_positions(name, setup.parameters.keywords, self.by_position, setup.handles, table)


def configure_estimator(
    request: ParsedSpec,
    task: Task,
    settings: Settings,
    registry: Registry,
    fingerprinter: Fingerprinter,
    metric: MetricSpec | None = None,
    environments: Environments | None = None,
) -> ConfiguredEstimator | Failure:
    """Or the reason why it can't take part."""
    spec = registry.estimator(request.name)
    if request.env is not None and environments is None:
        raise UsageError(
            f"{request.label} needs a worker on this machine. So env= works only in run, "
            "and there without --in-process and --scheduler."
        )
    if spec.unavailable and request.env is None:
        return Failure("skipped", spec.unavailable)
    if strays := set(spec.tasks or ()) - set(TASK_NAMES):
        raise unknown(f"task of {spec.name}:", min(strays), TASK_NAMES)
    if spec.tasks and not task.is_among(spec.tasks):
        return Failure("skipped", f"it is only for {' and '.join(spec.tasks)} tasks")
    if settings.device == "cuda" and not spec.cuda:
        return Failure("skipped", "it has no GPU mode")
    if (factory := getattr(spec, task.estimator_role)) is None:
        return Failure("skipped", f"it has no {task.estimator_role}")
    if not callable(factory):
        raise UsageError(f"{spec.name} must be given a class or a function that makes a model, not a model.")

    environment = environments.ready_for(request) if environments and request.env is not None else None
    if isinstance(environment, Failure):
        return environment
    request = request.without_env()
    if environment and spec.vocabulary and environment.survey.native_names is not None:
        native_names = dict(environment.survey.native_names).copy
        spec = replace(spec, vocabulary=replace(spec.vocabulary, native_names=native_names))

    origin = registry.estimators.origins[spec.name]
    of_plugin = f", of plugin {origin.name}," if origin else ""
    watched = metric if metric and metric.name != task.loss else None
    is_shift_invariant = _shift_invariance(registry.lineage(spec.name))

    def setup_of(given: Parameters, threads: int = settings.threads) -> Setup:
        try:
            parameters = resolve(spec, factory, given, settings.mode, threads, settings.seed)
            parameters = on_device(parameters, spec, settings.device)
            handles = spec.handles_with(parameters.keywords).for_task(task)
            may_shift = (
                not task.is_classification
                and is_shift_invariant is not None
                and is_shift_invariant(parameters.keywords)
            )
            return Setup(parameters, handles, may_shift, bool(spec.is_baseline), watched)
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(f"The declarations of {spec.name}{of_plugin} raised {describe(error)}.") from error

    def configure(point: Parameters, threads: int) -> Setup:
        return setup_of({**request.params, **point}, threads)

    setup = setup_of(request.params)
    for point in request.grid_points():
        setup_of(point.params)  # a mistake should not have to wait for its turn
    space = request.grid or (_open_dimensions(spec, request.params, setup_of) if settings.mode == "tuned" else {})

    plugins = registry.plugins_behind(spec.name)
    # A value handed to `harness.run` may come from any of the plugin files.
    origins = registry.plugins if None in plugins else plugins
    if watched:
        origins = [*origins, registry.metrics.origins[watched.name]]
    files = [plugin.file for plugin in origins if plugin and plugin.file]
    try:
        code = (ModelFactory(factory, spec.inspect), _preload(spec, setup))
        bundle = EstimatorCode(tuple(dict.fromkeys(files)), cloudpickle.dumps(code))
        keywords = sorted(setup.parameters.keywords.items())
        stops_on = setup.parameters.stops_early and (watched.name if watched else task.loss)
        inputs = (code, keywords, stops_on, repr(setup.handles), setup.may_shift_target, list(space.items()))
        fingerprint = fingerprinter.of(inputs, registry.modules_behind(spec.name))
    except Exception as error:
        raise UsageError(f"{spec.name} can't be sent to a worker. {describe(error)}") from error
    contender = ConfiguredEstimator(
        bundle, fingerprint, setup, space, configure, settings.threads, _by_position(registry)
    )
    return _moved_into(environment, contender) if environment else contender


def _moved_into(environment: ReadyEnvironment, contender: ConfiguredEstimator) -> ConfiguredEstimator:
    survey = environment.survey
    digest = digest_of(contender.code.digest, survey.code.digest, survey.packages, survey.python)
    return replace(
        contender,
        bundle=replace(contender.bundle, interpreter=environment.interpreter),
        code=replace(survey.code, digest=digest),
        python=survey.python,
    )


def _shift_invariance(lineage: list[EstimatorSpec]) -> Callable[[Parameters], bool] | None:
    """A variant with a regressor of its own may have another loss, whatever its base declares."""
    for spec in lineage:
        if spec.vocabulary:
            return spec.vocabulary.is_shift_invariant
        if spec.regressor:
            break
    return None


def _by_position(registry: Registry) -> list[str]:
    """Those of every library, since one may also be run by its import path, without any declarations."""
    vocabularies = [spec.vocabulary for spec in registry.estimators.values.values() if spec.vocabulary]
    return sorted({name for vocabulary in vocabularies for name in vocabulary.by_position})


def _preload(spec: EstimatorSpec, setup: Setup) -> Callable[[], object] | None:
    functions = {name: value for name, value in setup.parameters.keywords.items() if callable(value)}
    if spec.preload and functions and "functions" in keywords_of(spec.preload)[0]:
        return partial(spec.preload, functions=functions)
    return spec.preload


def _open_dimensions(spec: EstimatorSpec, given: Parameters, setup_of: Callable[[Parameters], Setup]) -> SearchSpace:
    """Its declared space, less what the user or a variant has settled, under whichever name."""

    def refusal(parameters: Mapping[str, Any]) -> UsageError | None:
        try:
            setup_of(parameters)
        except UsageError as error:
            return error
        return None

    space, settled = {}, {**spec.params, **given}
    for name, values in (spec.search_space or {}).items():
        if not (isinstance(values, Range) or (isinstance(values, list | tuple | range) and len(values))):
            raise UsageError(f"In the search space of {spec.name}, {name} needs a harness.Range or a list of values.")
        if name in settled:
            continue
        example = {name: values.low if isinstance(values, Range) else values[0]}
        if refusal(settled | example) is None:
            space[name] = values
        elif not spec.params and (error := refusal(example)):
            raise UsageError(f"In its search space: {error}")
    return space
