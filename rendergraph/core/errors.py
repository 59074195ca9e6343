"""The library's exceptions, and the pieces that their messages are made of."""

import os
import sys
from collections.abc import Collection, Iterable
from functools import lru_cache
from types import FrameType
from typing import NamedTuple, TypeVar

from rendergraph.core.text import printable, printable_lines

_T = TypeVar("_T")
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_SAMPLES = _PACKAGE + "_bundled"
_GO_BETWEENS = {"collections.abc", "contextlib", "copy", "dataclasses", "functools"}  # they call us for someone else


class Error(Exception):
    """The base of every error that the library raises."""

    def __str__(self) -> str:
        return printable_lines(Exception.__str__(self))  # it quotes names, paths and lines of shaders


class GraphError(Error):
    """An image, buffer, pass or draw is declared or used in a way that cannot work."""


class ShaderError(Error):
    """A shader cannot be read, compiled or linked."""


class BindingError(Error):
    """A value, texture or mesh does not fit what the shader declares."""


class DeviceError(Error):
    """The loader, driver, window system or validation layer failed, or the device lacks something."""


class WaitTimeoutError(Error, TimeoutError):
    """The GPU did not finish within the time that was given. Nothing is wrong with the renderer."""


_file_name = lru_cache(os.path.basename)


class Site(NamedTuple):
    """A line of the user's program."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{_file_name(self.file)}:{self.line}"


def user_site() -> Site:
    """The nearest caller outside the library."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and (_is_ours(frame) or frame.f_globals.get("__name__") in _GO_BETWEENS):
        frame = frame.f_back
    return Site(frame.f_code.co_filename, frame.f_lineno)


def _is_ours(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if file == "<string>":  # the __init__ that a dataclass generates has only its module to go by
        file = frame.f_globals.get("__file__", "")
    return file.startswith(_PACKAGE) and not file.startswith(_SAMPLES)


def quoted(names: Iterable[object]) -> str:
    return ", ".join(f'"{printable(str(name))}"' for name in names)


def closest(name: object, known: Iterable[str]) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(str(name), list(known), 1)), None)


def suggestion(name: object, known: Collection[str]) -> str:
    """A sentence or two that lead from a misspelt name to the valid ones."""
    match = closest(name, known)
    listed = quoted(sorted(known)[:30]) + (", ..." if len(known) > 30 else "")
    return (f'Did you mean "{match}"? ' if match else "") + (f"Valid: {listed}." if known else "There are none.")


def one_of(value: _T, choices: Collection[str], what: str) -> _T:
    """Return `value` if it is among the string options of an argument."""
    if not isinstance(value, str) or value not in choices:
        raise GraphError(f"{what} ({user_site()}) cannot be {value!r}. {suggestion(value, choices)}")
    return value


def closed_error() -> DeviceError:
    return DeviceError(f"({user_site()}): the renderer is closed, by itself, its window or its device.")


def missing_extra(what: str, extra: str) -> Error:
    return Error(
        f'{what} needs the extra [{extra}]. Install it from a checkout of rendergraph with: pip install ".[{extra}]"'
    )
