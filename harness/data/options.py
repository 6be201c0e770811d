"""These are a user's options for one dataset, from the command line, a suite file or Python."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from harness.core.errors import UsageError, unknown
from harness.core.tasks import TaskName


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _text(value: Any) -> Any:
    """Turn a number or a path into text, since a column or a label may be given as a number."""
    return str(value) if isinstance(value, int | float | Path) else value


def _known_encoding(name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise ValueError("it must name a text encoding, such as utf-8, cp1252 or gb18030") from None
    return name


def _separator(value: Any) -> Any:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(value, value) if isinstance(value, str) else value


def _decimal(value: Any) -> Any:
    return {".": "point", ",": "comma"}.get(value, value) if isinstance(value, str) else value


Name = Annotated[str, BeforeValidator(_text)]
Names = Annotated[list[Name], BeforeValidator(listed)]
Count = Annotated[int, Field(ge=1, le=1000)]

ROW_ORDER = "row"  # `--time row` takes the order of the rows for their time, unless a column has that name.

# These describe the columns and format of a user's table, and so don't carry over to the other datasets of a run.
USER_TABLE_OPTIONS = frozenset(
    {"target", "categorical", "drop", "keep", "group", "time", "weight", "positive", "test", "missing"}
    | {"shuffle", "separator", "encoding", "header", "sheet", "decimal", "dates"}
)


class ValidatedOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str = "--") -> Self:
        """Validate the values. In an error message, `where` goes before the offending key."""
        try:
            return cls.model_validate({key.replace("-", "_"): value for key, value in values.items()})
        except ValidationError as error:
            problem = error.errors()[0]
            is_command_line = where == "--"
            key = str(problem["loc"][0])
            if is_command_line:
                key = key.replace("_", "-")
            if problem["type"] == "extra_forbidden":
                kind = "option" if is_command_line else f"key in {where.rstrip(': .')}:"
                raise unknown(kind, key, cls.model_fields) from None
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            raise UsageError(f"{where}{key} can't be {problem['input']!r}: {reason}.") from None

    def stated(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}


class DataOptions(ValidatedOptions):
    target: Name | None = None
    task: TaskName | None = None
    positive: Name | None = None
    categorical: Names = []
    drop: Names = []
    keep: Names = []
    weight: Name | None = None

    group: Name | None = None
    time: Name | None = None
    shuffle: bool = False
    test: Any = None  # It is a file, a DataFrame or a Dataset.
    max_rows: Annotated[int, Field(ge=10)] | None = None
    folds: Count | None = None
    repeats: Count = 1
    metric: str | None = None

    missing: Names = []
    decimal: Annotated[Literal["point", "comma"], BeforeValidator(_decimal)] | None = None
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    header: Annotated[int, Field(ge=0, le=100)] | None = None
    separator: Annotated[str, Field(min_length=1, max_length=1), BeforeValidator(_separator)] | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    sheet: Name | None = None
