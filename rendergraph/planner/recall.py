"""What one plan leaves for the next, so that an edit makes anew only the objects that it changes."""

from dataclasses import dataclass, field

from rendergraph.core.memo import Latest, LatestEach
from rendergraph.core.specs import ResourceSpec
from rendergraph.planner.model import Requirement, Step


@dataclass(frozen=True)
class Recall:
    """It saves time, and changes no result."""

    resources: Latest[dict[str, ResourceSpec]] = field(default_factory=Latest)
    images: LatestEach[ResourceSpec] = field(default_factory=LatestEach)
    steps: LatestEach[list[Step]] = field(default_factory=LatestEach)
    needs: LatestEach[Requirement] = field(default_factory=LatestEach)
