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
from harness.plugin_api.plugin_files import PluginFile
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import EstimatorSpec, Handles, MetricSpec, Range, SearchSpace
from harness.plugin_api.vocabulary import Parameters
from harness.storage.records import Settings
from harness.workers.messages import EstimatorCode, FitSettings, ModelFactory

from .column_positions import check_positions
from .fingerprints.fingerprinter import CodeFingerprint, Fingerprinter
from .parameters import ResolvedParameters, on_device, resolve
from .virtual_envs.preparing import Environments, ReadyEnvironment

_PROBE_ROUNDS = 10
_PROBE_PATIENCE = 2


@dataclass(frozen=True)
class FitSetup:
    parameters: ResolvedParameters
    handles: Handles
    may_shift_target: bool
    is_baseline: bool
    metric: MetricSpec | None  # Early stopping watches it. None stands for the estimator's own loss.

    def for_split(self, index: int) -> FitSetup:
        return replace(self, parameters=self.parameters.for_split(index))

    def encode(self, encodings: Encodings) -> Encoded:
        return encodings.of(self.handles, self.parameters.stops_early, self.may_shift_target)

    def fit_settings(self, encoded: Encoded) -> FitSettings:
        schedule = self.parameters.schedule
        stopping = None
        if schedule and self.metric:
            stopping = EarlyStopping(schedule.patience, self.metric, encoded.target.restore_for_metric)
        return FitSettings(
            keywords=self.parameters.keywords,
            warm_up_keywords=self.parameters.warm_up_keywords,
            stopping=stopping,
            probe_keywords=self._probe_keywords(),
            max_rounds=schedule.rounds if schedule else None,
            is_baseline=self.is_baseline,
        )

    def _probe_keywords(self) -> Parameters | None:
        """Returns the keywords of a brief fit that tests early stopping, or None if the fit can't stop early."""
        schedule = self.parameters.schedule
        if schedule is None or (schedule.rounds is not None and schedule.rounds <= schedule.patience):
            return None
        few_rounds = schedule.keywords(_PROBE_ROUNDS, _PROBE_PATIENCE)
        return {**self.parameters.keywords, **few_rounds} if few_rounds else None


@dataclass(frozen=True)
class ConfiguredEstimator:
    """An estimator as it is set up for one task, one metric and one number of threads."""

    code: EstimatorCode
    fingerprint: CodeFingerprint
    setup: FitSetup
    search_space: SearchSpace  # It is empty if there is nothing to search.
    configure: Callable[[Parameters, int], FitSetup]  # It takes a point of that space, and a number of threads.
    threads: int
    by_position: Collection[str]  # These native settings name columns by their position.
    python: str | None = None  # This is the version in the estimator's environment, if it has one.

    def setup_with(self, point: Parameters) -> FitSetup:
        return self.configure(point, self.threads)

    def on_threads(self, threads: int) -> ConfiguredEstimator:
        if threads == self.threads:
            return self
        return replace(self, setup=self.configure({}, threads), threads=threads)

    def check_positions(self, name: str, table: Table) -> None:
        """A search may name columns too, in any of the values that it lists."""
        setups = [self.setup]
        for key, values in self.search_space.items():
            if not isinstance(values, Range):
                setups += [self.setup_with({key: value}) for value in values if not isinstance(value, int | float)]
        for setup in setups:
            check_positions(name, setup.parameters.keywords, self.by_position, setup.handles, table)


@dataclass(frozen=True)
class _SetupBuilder:
    """Applies an estimator's declarations to parameters."""

    spec: EstimatorSpec
    factory: Callable[..., Any]
    task: Task
    settings: Settings
    stopping_metric: MetricSpec | None
    is_shift_invariant: Callable[[Parameters], bool] | None
    plugin_name: str | None

    def build(self, given: Parameters, threads: int | None = None) -> FitSetup:
        try:
            return self._build(given, threads or self.settings.threads)
        except UsageError:
            raise
        except Exception as error:
            of_plugin = f", of plugin {self.plugin_name}," if self.plugin_name else ""
            raise UsageError(f"The declarations of {self.spec.name}{of_plugin} raised {describe(error)}.") from error

    def _build(self, given: Parameters, threads: int) -> FitSetup:
        parameters = resolve(self.spec, self.factory, given, self.settings.mode, threads, self.settings.seed)
        parameters = on_device(parameters, self.spec, self.settings.device)
        handles = self.spec.handles_with(parameters.keywords).for_task(self.task)
        may_shift_target = False
        if not self.task.is_classification and self.is_shift_invariant:
            may_shift_target = self.is_shift_invariant(parameters.keywords)
        return FitSetup(parameters, handles, may_shift_target, bool(self.spec.is_baseline), self.stopping_metric)


def configure_estimator(
    request: ParsedSpec,
    task: Task,
    settings: Settings,
    registry: Registry,
    fingerprinter: Fingerprinter,
    metric: MetricSpec | None = None,
    environments: Environments | None = None,
) -> ConfiguredEstimator | Failure:
    """Returns the estimator ready for its trials, or the reason why it can't take part."""
    spec = registry.estimator(request.name)
    if request.env is not None and environments is None:
        raise UsageError(
            f"{request.label} needs a worker on this machine. So env= works only in run, "
            "and there without --in-process and --scheduler."
        )
    if reason := _why_skipped(spec, request, task, settings):
        return Failure("skipped", reason)
    if not callable(getattr(spec, task.estimator_role)):
        raise UsageError(f"{spec.name} must be given a class or a function that makes a model, not a model.")
    if environments is None or request.env is None:
        return _configure(spec, request.without_env(), task, settings, registry, fingerprinter, metric)

    environment = environments.ready_for(request)
    if isinstance(environment, Failure):
        return environment
    if spec.vocabulary and environment.info.native_names is not None:
        native_names = dict(environment.info.native_names).copy  # The vocabulary wants a function that returns them.
        spec = replace(spec, vocabulary=replace(spec.vocabulary, native_names=native_names))
    configured = _configure(spec, request.without_env(), task, settings, registry, fingerprinter, metric)
    return _moved_into(environment, configured)


def _why_skipped(spec: EstimatorSpec, request: ParsedSpec, task: Task, settings: Settings) -> str | None:
    if spec.unavailable and request.env is None:
        return spec.unavailable
    if unknown_tasks := set(spec.tasks or ()) - set(TASK_NAMES):
        raise unknown(f"task of {spec.name}:", min(unknown_tasks), TASK_NAMES)
    if spec.tasks and not task.is_among(spec.tasks):
        return f"it is only for {' and '.join(spec.tasks)} tasks"
    if settings.device == "cuda" and not spec.cuda:
        return "it has no GPU mode"
    if getattr(spec, task.estimator_role) is None:
        return f"it has no {task.estimator_role}"
    return None


def _configure(
    spec: EstimatorSpec,
    request: ParsedSpec,
    task: Task,
    settings: Settings,
    registry: Registry,
    fingerprinter: Fingerprinter,
    metric: MetricSpec | None,
) -> ConfiguredEstimator:
    factory = getattr(spec, task.estimator_role)
    plugin = registry.estimators.origins[spec.name]
    stopping_metric = metric if metric and metric.name != task.loss else None
    is_shift_invariant = _shift_invariance(registry.lineage(spec.name))
    builder = _SetupBuilder(
        spec, factory, task, settings, stopping_metric, is_shift_invariant, plugin.name if plugin else None
    )

    def configure(point: Parameters, threads: int) -> FitSetup:
        return builder.build({**request.params, **point}, threads)

    setup = builder.build(request.params)
    for point in request.grid_points():
        builder.build(point.params)  # A mistake in the grid is reported now, not when its turn comes.
    space: SearchSpace = request.grid
    if not space and settings.mode == "tuned":
        space = _unsettled_space(spec, request.params, builder.build)

    files = _plugin_files(spec, stopping_metric, registry)
    try:
        callables = (ModelFactory(factory, spec.inspect), _preload(spec, setup))
        code = EstimatorCode(files, cloudpickle.dumps(callables))
        identity = (callables, *_identity_of(setup, task), list(space.items()))
        fingerprint = fingerprinter.of(identity, registry.modules_behind(spec.name))
    except Exception as error:
        raise UsageError(f"{spec.name} can't be sent to a worker. {describe(error)}") from error
    return ConfiguredEstimator(code, fingerprint, setup, space, configure, settings.threads, _by_position(registry))


def _identity_of(setup: FitSetup, task: Task) -> tuple[object, ...]:
    """Returns all that a trial's result depends on in a setup."""
    stops_on = None
    if setup.parameters.stops_early:
        stops_on = setup.metric.name if setup.metric else task.loss
    return sorted(setup.parameters.keywords.items()), stops_on, repr(setup.handles), setup.may_shift_target


def _plugin_files(
    spec: EstimatorSpec, stopping_metric: MetricSpec | None, registry: Registry
) -> tuple[PluginFile, ...]:
    """Returns the files that a worker must load before it can unpickle the estimator and the metric."""
    plugins = registry.plugins_behind(spec.name)
    if None in plugins:  # A value handed to `harness.run` may come from any of the plugin files.
        plugins = [*registry.plugins]
    if stopping_metric:
        plugins.append(registry.metrics.origins[stopping_metric.name])
    return tuple(dict.fromkeys(plugin.file for plugin in plugins if plugin and plugin.file))


def _moved_into(environment: ReadyEnvironment, configured: ConfiguredEstimator) -> ConfiguredEstimator:
    info = environment.info
    digest = digest_of(configured.fingerprint.digest, info.fingerprint.digest, info.packages, info.python)
    return replace(
        configured,
        code=replace(configured.code, interpreter=environment.interpreter),
        fingerprint=replace(info.fingerprint, digest=digest),
        python=info.python,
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
    """Returns the settings of every library, since a library may also be run by its import path, undeclared."""
    vocabularies = [spec.vocabulary for spec in registry.estimators.values.values() if spec.vocabulary]
    return sorted({name for vocabulary in vocabularies for name in vocabulary.by_position})


def _preload(spec: EstimatorSpec, setup: FitSetup) -> Callable[[], object] | None:
    functions = {name: value for name, value in setup.parameters.keywords.items() if callable(value)}
    if spec.preload and functions and "functions" in keywords_of(spec.preload)[0]:
        return partial(spec.preload, functions=functions)
    return spec.preload


def _unsettled_space(spec: EstimatorSpec, given: Parameters, setup_of: Callable[[Parameters], FitSetup]) -> SearchSpace:
    """Returns the declared search space, less what the user or a variant has settled under whichever name."""

    def refusal(parameters: Mapping[str, Any]) -> UsageError | None:
        try:
            setup_of(parameters)
        except UsageError as error:
            return error
        return None

    space = {}
    settled = {**spec.params, **given}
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
