"""The settings of a view that are plain numbers. Each is checked as it is assigned."""

from collections.abc import Callable, Sequence
from typing import Any

from rendergraph.core.checks import channels, finite, flag, refuse, whole
from rendergraph.core.errors import suggestion
from rendergraph.core.names import public_names, unknown_setting
from rendergraph.scene.scene import Played


def _amount(value: Any, what: str) -> float:
    if not 0 <= (number := finite(value, what)) <= 1e30:
        raise refuse(what, f"needs a number from 0 up, not {value!r}.")
    return number


def _pixels(value: Any, what: str) -> float:
    if not 1 <= (number := finite(value, what)) <= 64:
        raise refuse(what, f"needs a number from 1 to 64, not {value!r}.")
    return number


def _color(value: Any, what: str) -> tuple[float, ...]:
    color = tuple(_amount(each, what) for each in channels(value))
    if len(color) not in (3, 4) or max(color[3:], default=1) > 1 or max(color) > 65000:
        raise refuse(what, f"needs linear RGB, or RGBA with an alpha up to 1, not {value!r}.")
    return (*color, 1.0)[:4]


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "time": finite,
    "loop": flag,
    "exposure": _amount,
    "tonemap": flag,
    "background": _color,
    "environment_intensity": _amount,
    "environment_rotation": finite,
    "point_size": _pixels,
    "bounces": lambda value, what: whole(value, what, 0, 256),
    "jitter": lambda value, what: whole(value, what, 0, 2**63),
}
_OPTIONAL = ("time", "background", "jitter")


class ViewSettings:
    time: float | None = None
    """Where the animations are, in seconds. With None the scene is at rest, or at the start of `animation`."""
    animation: Played | Sequence[Played] | None = None
    """Which of them play, as for `Scene.pose`."""
    loop: bool = True
    """Whether they start again after their end."""
    exposure: float = 1.0
    """What the light is multiplied by, before the tone map."""
    tonemap: bool = True
    """False leaves out the Khronos PBR Neutral curve, and only encodes as sRGB."""
    background: Sequence[float] | None = None
    """A linear colour. With None, the environment shows if one was given, and else transparent black."""
    environment_intensity: float = 1.0
    """What the environment, or the studio, is multiplied by."""
    environment_rotation: float = 0.0
    """How far the environment is turned about y, in radians."""
    point_size: float = 1.0
    """The width of points, in pixels."""
    jitter: int | None = None
    """For `effects.taa`: the frame's number, by which the picture and the outputs are moved within a pixel."""
    bounces: int = 32
    """For `method="paths"`: how often a path may scatter, up to 256. With 1 there is only direct light."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            raise unknown_setting("a SceneView", name, suggestion(name, public_names(type(self))))
        if name in _CHECKS and not (value is None and name in _OPTIONAL):
            value = _CHECKS[name](value, f"SceneView.{name}")
        super().__setattr__(name, value)
