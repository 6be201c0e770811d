"""Which estimators a call asks for."""

from typing import Any

from harness.core import spec_strings
from harness.core.errors import UsageError
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import Mode, Suite

NO_SUITE = Suite("", datasets=(), estimators=())


def choose_estimators(given: list[Any], suite: Suite, mode: Mode, registry: Registry) -> list[spec_strings.ParsedSpec]:
    """The given estimators replace the suite's. Without any, the estimators of plugin files join the suite's."""
    registry.estimators.add([item for item in given if not isinstance(item, str)], origin=None)
    if given:
        texts = [item if isinstance(item, str) else item.name for item in given]
    else:
        from_files = [name for name, plugin in registry.estimators.origins.items() if plugin and plugin.file]
        texts = [*suite.estimators, *from_files]
    chosen = [request for text in texts for request in spec_strings.parse_as_search(text).in_each_env()]
    if mode != "tuned":
        chosen = [point for request in chosen for point in request.grid_points()]
    if not chosen:
        raise UsageError(f"The suite {suite.name} has no estimators of its own. Name some with -e.")
    for request in chosen:
        registry.estimator(request.name)  # A wrong name is reported before the data is loaded.
    return chosen
