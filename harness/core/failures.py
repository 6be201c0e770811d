"""How a trial can end."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "failed", "timeout", "out_of_memory", "skipped"]


@dataclass(frozen=True)
class Failure:
    status: Status
    message: str
    details: str = ""
