"""How a trial can end."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "failed", "timeout", "out_of_memory", "skipped"]


@dataclass(frozen=True)
class Failure:
    """The reason why a fit or a trial gave no result."""

    status: Status
    message: str
    details: str = ""  # This holds the traceback and the last output, if there are any.
    is_value_error: bool = False  # By convention, an estimator refuses a parameter's value with a plain ValueError.
