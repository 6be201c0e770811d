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
    except ValueError:  # A compiled callable may have no signature to read.
        return [], True
    named = [
        parameter.name
        for parameter in parameters
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    ]
    return named, any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
