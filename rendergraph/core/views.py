"""How users name an image or buffer, or a part of one."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real

import numpy as np

from rendergraph.core.checks import flag, instance, items, refuse, whole

Clear = float | Sequence[float]


@dataclass(frozen=True)
class View:
    """Part of an image, or a target with options. It is accepted wherever an image's name is.

    Without `mip`, sampling sees every mip and anything else uses mip 0. Without `layer`, all layers are used.
    On a target, `clear` is a value to clear it to first, depth and stencil together, and `resolve` names an
    image that gets the resolved samples. `stencil=True` samples or reads back the stencil instead of the depth.
    """

    name: str
    _: KW_ONLY
    mip: int | None = None
    layer: int | None = None
    clear: Clear | None = None
    resolve: "str | View | None" = None
    stencil: bool = False

    def __post_init__(self) -> None:
        what = f'View "{instance(self.name, str, "View")}"'
        for part in ("mip", "layer"):
            if getattr(self, part) is not None:
                object.__setattr__(self, part, whole(getattr(self, part), f"{what}: {part}"))
        object.__setattr__(self, "stencil", flag(self.stencil, f"{what}: stencil"))
        if self.clear is not None:
            object.__setattr__(self, "clear", clear_numbers(self.clear, what))
        if self.resolve is not None:
            object.__setattr__(self, "resolve", as_view(self.resolve, f"{what}: resolve"))

    def __str__(self) -> str:
        parts = [f"{part} {getattr(self, part)}" for part in ("mip", "layer") if getattr(self, part) is not None]
        return " ".join([f'"{self.name}"', *parts])


@dataclass(frozen=True)
class Previous(View):
    """A view of the content that a resource had when the frame began."""


def previous(name: str | View) -> View:
    """The content that an image or buffer had when this frame began: at first, its clear value."""
    view = as_view(name, "previous")
    return Previous(view.name, mip=view.mip, layer=view.layer, stencil=view.stencil)


def as_view(value: object, what: str) -> View:
    if not isinstance(value, str | View):
        raise refuse(what, f"needs the name of an image or buffer, or a View, not {type(value).__name__}.")
    return View(value) if isinstance(value, str) else value


def whole_name(value: object, what: str) -> str:
    """The name of a whole image or buffer, from itself or from a view that picks no part."""
    view = as_view(value, what)
    if view.mip or view.layer is not None or view.stencil or isinstance(view, Previous):
        raise refuse(what, f'needs a whole image or buffer, as it is in this frame. Give the name "{view.name}".')
    return view.name


def clear_numbers(value: object, what: str) -> tuple[float, ...]:
    if isinstance(value, bool):
        raise refuse(what, f"clear= is the value to clear to, not {value}. Leave it out for the default.")
    parts = items(value.ravel() if isinstance(value, np.ndarray) else value)
    if not all(isinstance(part, Real | np.bool_) for part in parts):
        raise refuse(f"{what}: clear", f"needs a number, or one for each channel, not {value!r}.")
    return tuple(part.item() if isinstance(part, np.generic) else part for part in parts)


def as_written(view: View) -> str | View:
    """The bare name, for a view with no options."""
    return view.name if view == View(view.name) else view
