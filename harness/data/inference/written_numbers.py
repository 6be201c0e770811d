"""This module parses numbers as people write them, such as `1.234,5`, `$2.39`, `(12.5)` and `36 months`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.core.arrays import Array
from harness.data.table import DecimalMark

from .typed_column import mask, matches

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR|Rs\.?"
_PARTS = (
    rf"^(?P<open>[-+(]?) *(?P<currency>(?:{_CURRENCY})?) *(?P<sign>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>(?:[eE][-+]?\d+)?)(?:[.,]-)?"
    r" ?(?P<unit>\p{Sc}|%|°?[\p{L}/][\p{L}/. ]{0,11}[23]?|°|) ?(?P<close>[-)]?)$"
)
_SHAPES: dict[DecimalMark, str] = {
    "point": r"^([1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3}|\d*)(\.\d*)?$",
    "comma": r"^([1-9]\d{0,2}([.' ]\d{3})+|\d*)(,\d*)?$",
}
_RESPELLINGS = {
    "[−–]": "-",
    "\u2019": "'",
    # This is a pound sign's byte in Windows-1251, for which a file with no other accent is often taken.
    "\u0408": "£",
    r"^(\p{Sc} *-|- *\p{Sc})$": "0",  # Accountants write zero as a dash.
}


def is_money(unit: str) -> bool:
    return bool(matches(pa.array([unit]), rf"^({_CURRENCY})$")[0])


@dataclass(frozen=True)
class WrittenNumbers:
    """These are a column's distinct cells, taken apart into sign, digits, exponent and unit."""

    parts: Any
    fits: dict[DecimalMark, Array]  # It says of each cell whether it is a number with that decimal mark.
    units: Array  # Each cell's currency or unit is "" if it has none.
    is_bare_or_money: Array

    @property
    def is_number(self) -> Array:
        return np.asarray(self.fits["point"] | self.fits["comma"])

    @classmethod
    def of(cls, cells: Any) -> Self:
        cells = pc.utf8_normalize(cells, "NFKC")
        for written, meant in _RESPELLINGS.items():
            cells = pc.replace_substring_regex(cells, written, meant)
        parts = pc.extract_regex(cells, _PARTS)
        is_paired = mask(pc.match_substring(cells, "(")) == mask(pc.match_substring(cells, ")"))
        fits = {mark: is_paired & matches(pc.struct_field(parts, "digits"), shape) for mark, shape in _SHAPES.items()}
        currency = pc.fill_null(pc.struct_field(parts, "currency"), "")
        unit = pc.fill_null(pc.struct_field(parts, "unit"), "")
        singular = pc.replace_substring_regex(unit, r"^(\pL{3,})s$", r"\1")
        units = pc.binary_join_element_wise(currency, singular, pa.scalar("", unit.type))
        return cls(parts, fits, units.to_numpy(zero_copy_only=False), matches(units, rf"^({_CURRENCY}|)$"))

    def values(self, mark: DecimalMark) -> Array:
        """Every cell must be a number with this decimal mark."""
        digits = pc.replace_substring_regex(self.parts.field("digits"), "[,' ]" if mark == "point" else "[.' ]", "")
        digits = pc.replace_substring(digits, ",", ".")
        plain = pc.binary_join_element_wise(digits, self.parts.field("exponent"), pa.scalar("", digits.type))
        is_negative = np.any([matches(self.parts.field(name), "[-(]") for name in ("open", "sign", "close")], axis=0)
        return np.asarray(pc.cast(plain, pa.float64()).to_numpy() * np.where(is_negative, -1, 1))

    def has(self, mark: DecimalMark) -> Array:
        return mask(pc.match_substring(pc.struct_field(self.parts, "digits"), "." if mark == "point" else ","))
