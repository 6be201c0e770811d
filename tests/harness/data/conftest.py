import pytest

from harness import Dataset
from harness.data.loading.sources import DatasetEntry, load_all
from harness.plugin_api.registry import Registry

REGISTRY = Registry()


@pytest.fixture
def load(workdir):
    """The table that a source gives. Bytes, or text with a line break, are written to a file first."""

    def load_table(source, name="table.csv", **options):
        if isinstance(source, bytes) or (isinstance(source, str) and "\n" in source):
            (workdir / name).write_bytes(source.encode() if isinstance(source, str) else source)
            source = name
        is_named = isinstance(source, str) and source != name
        options = {"target": None if is_named or isinstance(source, Dataset) else "y"} | options
        [loaded] = load_all(
            [DatasetEntry(source, {})], {}, {k: v for k, v in options.items() if v is not None}, REGISTRY, 0
        )
        return loaded.table

    return load_table
