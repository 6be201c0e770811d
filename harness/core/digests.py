"""Short digests of values, by which saved work is recognised."""

import hashlib
import json
from typing import Any


def digest_of(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:24]
