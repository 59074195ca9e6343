"""Frozen dataclasses that are quick to define.

`dataclass` compiles six methods for each frozen class, which would be a third of the library's import time. Most are
never called. Here each is compiled by its first call. Public classes stay plain dataclasses, for their signatures.
"""

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from typing import Any, NoReturn, TypeVar, dataclass_transform, overload

_T = TypeVar("_T")
_Source = Callable[[Any], str]


@overload
def record(cls: type[_T], /) -> type[_T]: ...
@overload
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[type[_T]], type[_T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """As `dataclass(frozen=True)`. A record can inherit only from records."""

    def define(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would work out a signature
        dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only)
        sources = {"__init__": _init, "__eq__": _eq, "__hash__": _hash} if eq else {"__init__": _init}
        methods = {name: _compiled_later(cls, name, source) for name, source in sources.items()}
        for name, method in {**methods, "__repr__": _repr, "__setattr__": _refuse, "__delattr__": _refuse}.items():
            if vars(cls).get(name) is None:
                setattr(cls, name, method)
        return cls

    return define(cls) if cls else define


def _compiled_later(cls: Any, name: str, source: _Source) -> Callable[..., Any]:
    def first_call(*arguments: object, **keywords: object) -> Any:
        names = {"__file__": __file__, "_set": object.__setattr__, "_MISSING": MISSING, "_f": cls.__dataclass_fields__}
        exec(f"def {name}{source(cls)}", names)
        method: Any = names[name]
        method.__qualname__ = f"{cls.__qualname__}.{name}"
        setattr(cls, name, method)
        return method(*arguments, **keywords)

    return first_call


def _init(cls: Any) -> str:
    taken = [each for each in fields(cls) if each.init]
    by_position = [_parameter(each) for each in taken if not each.kw_only]
    by_keyword = [_parameter(each) for each in taken if each.kw_only]
    lines = [f"_set(self, {each.name!r}, {value})" for each in fields(cls) if (value := _value(each))]
    lines += ["self.__post_init__()"] * hasattr(cls, "__post_init__")
    parameters = ["self", *by_position, *["*"] * bool(by_keyword), *by_keyword]
    return f"({', '.join(parameters)}): {'; '.join(lines) or 'pass'}"


def _parameter(each: Field[Any]) -> str:
    is_required = each.default is MISSING and each.default_factory is MISSING
    return each.name if is_required else f"{each.name}=_f[{each.name!r}].default"


def _value(each: Field[Any]) -> str | None:
    if each.default_factory is MISSING:
        return each.name if each.init else None
    made = f"_f[{each.name!r}].default_factory()"
    return f"{made} if {each.name} is _MISSING else {each.name}" if each.init else made


def _eq(cls: Any) -> str:
    own, others = (_tuple(of, [each for each in fields(cls) if each.compare]) for of in ("self", "other"))
    return f"(self, other): return {own} == {others} if other.__class__ is self.__class__ else NotImplemented"


def _hash(cls: Any) -> str:
    hashed = [each for each in fields(cls) if (each.compare if each.hash is None else each.hash)]
    return f"(self): return hash({_tuple('self', hashed)})"


def _tuple(of: str, chosen: list[Field[Any]]) -> str:
    return "(" + "".join(f"{of}.{each.name}, " for each in chosen) + ")"


def _repr(self: Any) -> str:
    shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({shown})"


def _refuse(self: object, name: str, value: object = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot change the field {name!r}")
