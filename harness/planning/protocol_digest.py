"""The harness's own code counts among what a saved trial depends on."""

from pathlib import Path

from harness.core.digests import digest_of

PACKAGE = Path(__file__).parent.parent
# These only present results that are stored already. Whatever else is added to the harness counts by default.
_PRESENTATION = ("analysis", "reports", "statistics", "tools", "cli.py")


def protocol_digest() -> str:
    """Returns a digest of the code that prepares, measures and scores a trial."""
    return _digest_of_files([file for file in _sources() if file.relative_to(PACKAGE).parts[0] not in _PRESENTATION])


def harness_digest() -> str:
    return _digest_of_files(_sources())


def _sources() -> list[Path]:
    return sorted(PACKAGE.rglob("*.py"))


def _digest_of_files(files: list[Path]) -> str:
    return digest_of([file.read_text("utf-8") for file in files])
