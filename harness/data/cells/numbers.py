"""Numbers as people write them: `1.234,5`, `$2.39`, `(12.5)`, `36 months`."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..table import Array

Decimal = Literal["point", "comma"]

_PARTS = (
    r"^(?P<open>[-+(]?) ?(?P<currency>(?:[A-Z]{0,2}\p{Sc}|(?:USD|EUR|GBP|CHF|CNY|RMB|JPY|INR|Rs\.?))?) ?(?P<sign>[-+]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>(?:[eE][-+]?\d+)?)"
    r" ?(?P<unit>\p{Sc}|%|°?\p{L}[\p{L}/]{0,11}|°|) ?(?P<close>[-)]?)$"
)
# The last is what a pound sign's byte means in Windows-1251, for which a file with no other accent is often taken.
_LOOKALIKES = {"−": "-", "–": "-", "\u2019": "'", "\u0408": "£"}
_SHAPES: dict[Decimal, str] = {
    "point": r"^([1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3}|\d*)(\.\d*)?$",
    "comma": r"^([1-9]\d{0,2}([.' ]\d{3})+|\d*)(,\d*)?$",
}


@dataclass(frozen=True)
class Written:
    """Distinct cells, taken apart."""

    parts: Any
    fits: dict[Decimal, Array]  # whether each is a number, with that decimal mark
    units: Array  # its currency or unit, or ""

    @classmethod
    def of(cls, cells: Any) -> "Written":
        cells = pc.utf8_normalize(cells, "NFKC")
        for written, meant in _LOOKALIKES.items():
            cells = pc.replace_substring(cells, written, meant)
        parts = pc.extract_regex(cells, _PARTS)
        digits, opens, closes = (pc.struct_field(parts, name) for name in ("digits", "open", "close"))
        paired = pc.equal(pc.equal(opens, "("), pc.equal(closes, ")"))
        fits = {mark: mask(pc.and_(paired, pc.match_substring_regex(digits, shape))) for mark, shape in _SHAPES.items()}
        units = (
            pc.fill_null(pc.struct_field(parts, name), "").to_numpy(zero_copy_only=False)
            for name in ("currency", "unit")
        )
        return cls(parts, fits, np.add(*units))

    def values(self, mark: Decimal) -> Array:
        """Every cell must fit."""
        digits = pc.replace_substring_regex(self.parts.field("digits"), "[,' ]" if mark == "point" else "[.' ]", "")
        digits = pc.replace_substring(digits, ",", ".")
        plain = pc.binary_join_element_wise(digits, self.parts.field("exponent"), pa.scalar("", digits.type))
        signs = [mask(pc.match_substring_regex(self.parts.field(name), "[-(]")) for name in ("open", "sign", "close")]
        return np.asarray(pc.cast(plain, pa.float64()).to_numpy() * np.where(np.any(signs, axis=0), -1, 1))

    def has(self, character: str) -> Array:
        return mask(pc.match_substring(self.parts.field("digits"), character))


def mask(flags: Any) -> Array:
    return np.asarray(pc.fill_null(flags, False).to_numpy(zero_copy_only=False))
