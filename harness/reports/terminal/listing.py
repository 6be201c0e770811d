"""What `list` prints."""

from rich.table import Table

from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import DatasetSpec, EstimatorSpec, MetricSpec, Study, Suite

from .screen import Screen, plain


def print_listing(registry: Registry, kind: str | None) -> None:
    shelves = (registry.estimators, registry.datasets, registry.metrics, registry.suites, registry.studies)
    sections = {shelf.plural: [(name, _described(value)) for name, value in shelf.values.items()] for shelf in shelves}
    sections["plugins"] = [
        (
            plugin.name,
            "failed to load" if plugin.problem else str(plugin.file.path if plugin.file else plugin.module),
        )
        for plugin in registry.plugins
    ]
    screen = Screen()
    screen.warn(registry.problems)
    for title in [kind] if kind else sections:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True, style="cyan")
        for name, description in sections[title]:
            table.add_row(plain(name if kind else f"  {name}"), plain(description))
        if not kind:
            screen.say(title.capitalize(), "bold")
        screen.console.print(table)


def _described(value: EstimatorSpec | DatasetSpec | MetricSpec | Suite | Study) -> str:
    if isinstance(value, Study):
        return value.claim
    if isinstance(value, EstimatorSpec) and value.unavailable:
        return f"{value.description} (skipped here: {value.unavailable})"
    return value.description
