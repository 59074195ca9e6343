"""The shader stages."""

from typing import Literal

Stage = Literal["vertex", "geometry", "fragment", "compute"]
