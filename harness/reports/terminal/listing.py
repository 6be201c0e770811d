"""What `list` prints."""

from rich.table import Table

from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import DatasetSpec, EstimatorSpec, MetricSpec, Study, Suite

from .screen import Screen, plain


def print_listing(registry: Registry, kind: str | None) -> None:
    """Lists what the plugins offer: everything under headings, or only one `kind` of thing."""
    sections = _sections(registry)
    screen = Screen()
    screen.warn(registry.problems)
    if kind:
        _print_rows(screen, sections[kind], indent="")
        return
    for title, rows in sections.items():
        screen.say(title.capitalize(), "bold")
        _print_rows(screen, rows, indent="  ")


def _sections(registry: Registry) -> dict[str, list[tuple[str, str]]]:
    sections = {}
    for table in (registry.estimators, registry.datasets, registry.metrics, registry.suites, registry.studies):
        sections[table.plural] = [(name, _described(value)) for name, value in table.values.items()]
    sections["plugins"] = []
    for plugin in registry.plugins:
        source = str(plugin.file.path if plugin.file else plugin.module)
        sections["plugins"].append((plugin.name, "failed to load" if plugin.problem else source))
    return sections


def _print_rows(screen: Screen, rows: list[tuple[str, str]], indent: str) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, style="cyan")
    for name, description in rows:
        table.add_row(plain(indent + name), plain(description))
    screen.console.print(table)


def _described(value: EstimatorSpec | DatasetSpec | MetricSpec | Suite | Study) -> str:
    if isinstance(value, Study):
        return value.claim
    if isinstance(value, EstimatorSpec) and value.unavailable:
        return f"{value.description} (skipped here: {value.unavailable})"
    return value.description
