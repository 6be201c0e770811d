"""Finding out which keywords a callable takes."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any


def keywords_of(factory: Callable[..., Any]) -> tuple[list[str], bool]:
    """The keywords that a callable names, and whether it takes others too."""
    try:
        # An annotation may name a type that is imported only for type checking.
        parameters = inspect.signature(factory, annotation_format=Format.FORWARDREF).parameters.values()
    except ValueError:  # compiled, with no signature to read
        return [], True
    named = [p.name for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return named, any(p.kind is p.VAR_KEYWORD for p in parameters)
