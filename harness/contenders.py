"""An estimator with its parameters, ready to be sent to a worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle

from .errors import UsageError, describe, unknown
from .fingerprints import Code, Fingerprinter
from .parameters import Resolved, keywords_of, on_device, resolve
from .records import Settings
from .registry import Registry
from .requests import Request
from .specs import TASKS, EstimatorSpec, Handles, Range, SearchSpace, Task
from .vocabulary import Parameters
from .workers.messages import Bundle, Maker


@dataclass(frozen=True)
class Setup:
    parameters: Resolved
    handles: Handles

    @property
    def pickled_keywords(self) -> bytes:
        return bytes(cloudpickle.dumps((self.parameters.keywords, self.parameters.warm_up_keywords)))


@dataclass(frozen=True)
class Contender:
    """For one task, and one number of threads."""

    bundle: Bundle
    code: Code
    setup: Setup
    search_space: SearchSpace  # empty if there is nothing to search
    setup_with: Callable[[Parameters], Setup]  # for a point of that space


def make_contender(
    request: Request, task: Task, settings: Settings, registry: Registry, fingerprinter: Fingerprinter
) -> Contender | str:
    """Or the reason why it can't take part."""
    spec = registry.estimator(request.name)
    if spec.unavailable:
        return spec.unavailable
    if strays := set(spec.tasks or ()) - set(TASKS):
        raise unknown(f"task of {spec.name}:", min(strays), TASKS)
    if spec.tasks and task not in spec.tasks:
        return f"it is only for {' and '.join(spec.tasks)} tasks"
    if settings.device == "cuda" and not spec.cuda:
        return "it has no GPU mode"
    role = "regressor" if task == "regression" else "classifier"
    if (factory := getattr(spec, role)) is None:
        return f"it has no {role}"
    if not callable(factory):
        raise UsageError(f"{spec.name} must be given a class or a function that makes a model, not a model.")

    origin = registry.estimators.origins[spec.name]
    of_plugin = f", of plugin {origin.name}," if origin else ""

    def setup_of(given: Parameters) -> Setup:
        try:
            parameters = resolve(spec, factory, given, settings.mode, settings.threads, settings.seed)
            parameters = on_device(parameters, spec, settings.device)
            return Setup(parameters, spec.handles_with(parameters.keywords).for_task(task))
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(f"The declarations of {spec.name}{of_plugin} raised {describe(error)}.") from error

    def setup_with(point: Parameters) -> Setup:
        return setup_of({**request.params, **point})

    setup = setup_of(request.params)
    for point in request.grid_points():
        setup_with(point.params)  # a mistake should not have to wait for its turn
    space = request.grid or (_open_dimensions(spec, request.params, setup_of) if settings.mode == "tuned" else {})

    plugins = [registry.estimators.origins[ancestor.name] for ancestor in registry.lineage(spec.name)]
    # A value handed to `harness.run` may come from any of the plugin files.
    origins = registry.plugins if None in plugins else plugins
    files = [plugin.file for plugin in origins if plugin and plugin.file and not plugin.problem]
    try:
        code = (Maker(factory, spec.inspect), _preload(spec, setup))
        bundle = Bundle(tuple(dict.fromkeys(files)), cloudpickle.dumps(code))
        keywords = sorted(setup.parameters.keywords.items())
        inputs = (code, keywords, setup.parameters.stops_early, repr(setup.handles), list(space.items()))
        fingerprint = fingerprinter.of(inputs, [plugin.module for plugin in plugins if plugin and plugin.module])
    except Exception as error:
        raise UsageError(f"{spec.name} can't be sent to a worker. {describe(error)}") from error
    return Contender(bundle, fingerprint, setup, space, setup_with)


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
