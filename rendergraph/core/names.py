"""Looking up what is not there. Each error is the one that Python's protocols expect, and an `Error` that helps."""

from collections.abc import Iterable, Mapping
from typing import NoReturn, TypeVar

from rendergraph.core.errors import GraphError, suggestion, user_site

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class UnknownNameError(GraphError, KeyError):
    pass


class UnknownIndexError(GraphError, IndexError):
    pass


class UnknownSettingError(GraphError, AttributeError):
    pass


def unknown_name(lacks: str, name: object, known: Iterable[object]) -> UnknownNameError:
    """`lacks` is the start of a sentence, such as "the graph has no pass"."""
    names = [each for each in known if isinstance(each, str)]
    return UnknownNameError(f'({user_site()}): {lacks} "{name}". {suggestion(name, names)}')


def unknown_setting(owner: object, name: str, advice: str) -> UnknownSettingError:
    return UnknownSettingError(f'({user_site()}): {owner} has no setting "{name}". {advice}')


class Named(dict[_Key, _Value]):
    """A dict that answers a wrong key with the right ones."""

    def __init__(self, items: Mapping[_Key, _Value] | Iterable[tuple[_Key, _Value]] = (), lacks: str = "no") -> None:
        super().__init__(items)
        self._lacks = lacks

    def __missing__(self, name: _Key) -> NoReturn:
        raise unknown_name(self._lacks, name, self)


def public_names(kind: type) -> list[str]:
    return [name for name in dir(kind) if not name.startswith("_")]
