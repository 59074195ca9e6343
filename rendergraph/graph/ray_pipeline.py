"""The shaders of a ray pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rendergraph.core.checks import instance, items, refuse, whole
from rendergraph.core.stages import Stage
from rendergraph.core.structures import RayGroups
from rendergraph.graph.shader import Shader, ShaderLike, source_of
from rendergraph.spirv.interface import Recipe, Source

_HIT_STAGES: tuple[Stage, ...] = ("closest_hit", "any_hit", "intersection")


@dataclass(frozen=True, init=False)
class HitGroup:
    """What runs when a ray meets an object. Immutable.

    `closest` runs for the nearest hit, and `any` for each candidate on an object that is not opaque. A group is for
    `Boxes` if it has an `intersection` shader, and else for meshes.
    """

    _sources: tuple[Source | None, ...]

    def __init__(
        self,
        closest: ShaderLike | None = None,
        *,
        any: ShaderLike | None = None,
        intersection: ShaderLike | None = None,
    ) -> None:
        self.__dict__.update(_sources=tuple(map(source_of, (closest, any, intersection))))


@dataclass(frozen=True, init=False)
class RayPipeline:
    """The shaders of a ray pass. Immutable.

    `generate` runs for each thread. A ray picks from `miss` by its miss index, and from `hit` by the object's
    `hit_group` plus the ray's own offset. `recursion` is how deep traces nest: 2 if a hit shader traces a shadow ray.
    """

    _recipe: Recipe = field(repr=False)
    _groups: RayGroups

    def __init__(
        self,
        generate: ShaderLike,
        *,
        miss: Sequence[ShaderLike] | ShaderLike = (),
        hit: Sequence[HitGroup] | HitGroup = (),
        callable: Sequence[ShaderLike] | ShaderLike = (),
        recursion: int = 1,
    ) -> None:
        groups = [instance(group, HitGroup, "RayPipeline: each of hit=")._sources for group in items(hit)]
        stages: list[tuple[Stage, Source]] = [("ray_generation", _source(generate, "generate"))]
        stages += [("miss", _source(shader, "miss")) for shader in items(miss)]
        stages += [("callable", _source(shader, "callable")) for shader in items(callable)]
        columns = []
        for at, stage in enumerate(_HIT_STAGES):
            distinct = list(dict.fromkeys(source for group in groups if (source := group[at])))
            stages += [(stage, source) for source in distinct]
            columns.append([distinct.index(source) if (source := group[at]) else None for group in groups])
        depth = whole(recursion, "RayPipeline: recursion", 1)
        self.__dict__.update(_recipe=Recipe(stages=stages), _groups=RayGroups(tuple(zip(*columns, strict=True)), depth))


def _source(shader: Shader | ShaderLike, what: str) -> Source:
    if (source := source_of(shader)) is None:
        raise refuse(f"RayPipeline: {what}", "needs a shader, not None.")
    return source


def parts_of_rays(pipeline: RayPipeline) -> tuple[Recipe, RayGroups]:
    return pipeline._recipe, pipeline._groups
