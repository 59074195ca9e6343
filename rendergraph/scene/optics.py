"""The lights and lenses that a scene's nodes carry. Both point down their node's -z, with +y up."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from rendergraph.core.checks import refuse
from rendergraph.core.errors import one_of
from rendergraph.scene.fields import settle_numbers

LightKind = Literal["directional", "point", "spot"]


@dataclass(frozen=True)
class Light:
    """A `"directional"`, `"point"` or `"spot"` light. It shines down its node's -z, and ignores the node's scale."""

    kind: LightKind
    color: tuple[float, float, float] = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    """In lux for a directional light, and in candela for the others."""
    _: KW_ONLY
    range: float = math.inf
    """The distance at which a point or spot light has faded to nothing."""
    inner_angle: float = 0.0
    """A spot fades from this angle off its axis to `outer_angle`, in radians."""
    outer_angle: float = math.pi / 4

    def __post_init__(self) -> None:
        one_of(self.kind, get_args(LightKind), "Light: kind")
        settle_numbers(self, "color", 3)
        settle_numbers(self, "intensity")
        settle_numbers(self, "range", least=1e-30, most=math.inf)
        settle_numbers(self, "outer_angle", most=math.pi / 2)
        settle_numbers(self, "inner_angle", most=self.outer_angle)


@dataclass(frozen=True)
class Lens:
    """The projection of a camera in a scene, which looks down its node's -z. It has either `fov_y` or `height`."""

    fov_y: float | None = None
    """Of a perspective camera, in radians."""
    near: float = 0.1
    far: float = math.inf
    _: KW_ONLY
    height: float | None = None
    """Of all that an orthographic camera sees, in the scene's units."""
    aspect: float | None = None
    """Width over height, or None to follow the picture."""

    def __post_init__(self) -> None:
        if (self.fov_y is None) == (self.height is None):
            raise refuse("Lens", "needs either fov_y, for a perspective camera, or height, for an orthographic one.")
        for name, most in (("fov_y", math.pi - 1e-5), ("height", 1e38), ("aspect", 1e38)):
            if getattr(self, name) is not None:
                settle_numbers(self, name, least=1e-30, most=most)
        settle_numbers(self, "near", least=0 if self.height else 1e-30)
        settle_numbers(self, "far", most=1e38 if self.height else math.inf)
        if self.far <= self.near:
            raise refuse("Lens", f"far must lie beyond near, but they are {self.far:g} and {self.near:g}.")
