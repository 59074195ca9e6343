"""Checks for the fields of a scene's frozen records."""

import math
from typing import Any

from rendergraph.core.checks import channels, finite, refuse


def settle(record: object, name: str, value: object) -> None:
    """Replace a field of a frozen dataclass by its checked form."""
    object.__setattr__(record, name, value)


def settle_numbers(
    record: object, name: str, count: int | None = None, *, least: float = 0, most: float = 1e38
) -> None:
    """Make a field a float, or a colour of `count` floats. It may be infinite only if `most` is."""
    given: Any = getattr(record, name)
    what = f"{type(record).__name__}: {name}"
    parts = channels(given) if count else (given,)
    values = tuple(math.inf if isinstance(x, float) and x == most == math.inf else finite(x, what) for x in parts)
    if len(values) != (count or 1) or not all(least <= value <= most for value in values):
        span = f"from {least:g} to {most:g}" if most < 1e38 else f"of at least {least:g}"
        raise refuse(what, f"needs {f'{count} numbers' if count else 'a number'} {span}, not {given!r}.")
    settle(record, name, values if count else values[0])
