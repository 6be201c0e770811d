import pytest

FIGURES = pytest.StashKey[list]()


@pytest.fixture
def figures(request):
    """Rows of (group, name, seconds, remark) for the closing summary."""
    return request.config.stash.setdefault(FIGURES, [])


def pytest_terminal_summary(terminalreporter, config):
    groups = {}
    for group, name, seconds, remark in config.stash.get(FIGURES, []):
        groups.setdefault(group, []).append((name, seconds, remark))
    for group, rows in groups.items():
        ours = next((seconds for name, seconds, _ in rows if name.startswith("ref-")), None)
        terminalreporter.section(group)
        for name, seconds, remark in rows:
            ratio = f"{seconds / ours:6.2f}× ours" if ours else ""
            terminalreporter.line(f"{name:<20}{seconds * 1000:10.1f} ms {ratio}  {remark}")
