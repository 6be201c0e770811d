"""How files say that a value is missing."""


def _in_every_case(*marks: str) -> frozenset[str]:
    return frozenset(form for mark in marks for form in (mark, mark.lower(), mark.upper(), mark.title()))


EVERYWHERE = frozenset({"", "?", "NaN", "nan", "NaT", "<NA>", "#N/A", "\\N"}) | _in_every_case("null")

# Among words these may be real: NA is North America, and None is a kind of garage.
AMONG_NUMBERS = EVERYWHERE | _in_every_case(
    *("na", "n/a", "n.a.", "nan", "none", "missing", "-", "--", "–", "—", ".", ".."),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
