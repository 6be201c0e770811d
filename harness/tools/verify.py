"""`verify`: do the in-house models agree with their official counterparts?"""

from dataclasses import dataclass
from typing import Literal

from harness.core.errors import describe
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import Agreement, Comparison


@dataclass(frozen=True)
class ComparisonResult:
    name: str
    status: Literal["ok", "mismatch", "skipped"]
    note: str
    agreement: Agreement | None = None  # It is None if the comparison was skipped, or raised.


def verify(registry: Registry) -> list[ComparisonResult]:
    return [_judge(comparison) for comparison in registry.comparisons.values.values()]


def _judge(comparison: Comparison) -> ComparisonResult:
    name = comparison.name
    if comparison.unavailable:
        return ComparisonResult(name, "skipped", f"Skipped: {comparison.unavailable}.")
    try:
        agreement = comparison.compare()
    except Exception as error:
        return ComparisonResult(name, "mismatch", f"{name}: {describe(error)}")
    differences = [difference for difference in (agreement.training, agreement.fresh) if difference is not None]
    agrees = bool(differences) and all(difference <= agreement.tolerance for difference in differences)
    return ComparisonResult(name, "ok" if agrees else "mismatch", agreement.note, agreement)
