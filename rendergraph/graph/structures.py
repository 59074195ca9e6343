"""What rays are traced against."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, describe, items, refuse
from rendergraph.core.copying import copy_into
from rendergraph.core.errors import user_site
from rendergraph.core.views import View, whole_name
from rendergraph.graph.arrays import freeze, numbers
from rendergraph.graph.assets import Asset
from rendergraph.graph.boxes import Boxes
from rendergraph.graph.mesh import Mesh

_MOST = 2**24 - 1  # Vulkan keeps an object's index and its hit group in 24 bits
_OPAQUE, _NOT_OPAQUE = 4, 8  # VkGeometryInstanceFlagsKHR
_WHAT = "AccelerationStructure"


# A weak reference to what gives a renderer's memory for new transforms, if it has any that fits.
Landing = Callable[[], Callable[[Array], Array | None] | None]


class StructureShape(NamedTuple):
    capacity: int
    buffer: str | None  # that holds the transforms
    groups: frozenset[tuple[int, bool]]  # each hit group in use, and whether boxes use it


class ObjectTable(NamedTuple):
    """All that is known of the objects but where they are. A change makes a new one."""

    options: dict[str, Array]
    rows: Array  # two words for each: mesh and mask, hit group and flags
    groups: frozenset[tuple[int, bool]]


class AccelerationStructure(Asset):
    """Objects to trace rays against. Bind it by name, as `graph["world"] = structure`.

    Object i is the mesh `which[i]`, placed by the matrix `transforms[i]`, and has instance index i. `transforms`, and a
    mesh's `position`, may name a graph buffer. `hit_group`, `mask` and `opaque` are one value, or one for each object.
    """

    _outline: StructureShape
    _landing: Landing | None = None

    def __init__(
        self,
        meshes: Sequence[Mesh | Boxes],
        which: ArrayLike,
        transforms: ArrayLike | str,
        *,
        hit_group: ArrayLike = 0,
        mask: ArrayLike = 255,
        opaque: ArrayLike = True,
    ) -> None:
        super().__init__()
        self._site, self._meshes = user_site(), items(meshes)
        for mesh in self._meshes:
            if not isinstance(mesh, Mesh | Boxes):
                raise refuse(_WHAT, f"each of the meshes needs a Mesh or Boxes, not {type(mesh).__name__}.")
        self._are_boxes = np.array([isinstance(mesh, Boxes) for mesh in self._meshes], bool)
        self._objects = self._table({"which": which, "hit_group": hit_group, "mask": mask, "opaque": opaque})
        self._transforms = _transforms(transforms, len(self._objects.rows))
        self._outline = _shape(self._objects, self._transforms, 0)

    @property
    def meshes(self) -> tuple[Mesh | Boxes, ...]:
        """What `which` picks from."""
        return self._meshes

    @property
    def which(self) -> Array:
        """For each object, the index of its mesh, read-only."""
        return self._objects.options["which"]

    @property
    def transforms(self) -> Array | str:
        """A read-only copy of the matrices, or the name of their buffer."""
        if isinstance(self._transforms, str):
            return self._transforms
        freeze(matrices := self._transforms.copy())
        return matrices

    def update(
        self,
        *,
        transforms: ArrayLike | str | None = None,
        which: ArrayLike | None = None,
        hit_group: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        opaque: ArrayLike | None = None,
    ) -> None:
        """Change the objects, from the next frame on. Their number may change. Moving them records nothing."""
        objects, old = self._objects, self._transforms
        if not (which is hit_group is mask is opaque is None):
            given = {"which": which, "hit_group": hit_group, "mask": mask, "opaque": opaque}
            objects = self._table(objects.options | {name: each for name, each in given.items() if each is not None})
        elif type(transforms) is np.ndarray and type(old) is np.ndarray and _is_like(transforms, old):
            self._move(transforms, old)
            return
        new = _transforms(old if transforms is None else transforms, len(objects.rows))
        before, shape = self._outline, _shape(objects, new, self._outline.capacity)
        if shape == before:  # no stamp, so that a steady frame stays steady
            self._objects, self._transforms, self._version = objects, new, self._version + 1
        else:
            self._objects, self._transforms, self._outline = objects, new, shape
            self._changed(before)

    def _move(self, new: Array, old: Array) -> None:
        """This runs in every frame, so it copies once, to where the next build reads, and looks at little."""
        some = new[:: -1 - len(new) // 64]  # all are transposed or none, but one at the origin does not show it
        if np.count_nonzero(some[:, 3:, :3]):
            _check_last_rows(some)
        landing = self._landing and self._landing()
        target = landing(new) if landing else None
        if target is None:
            target = old if old.base is None else np.empty_like(old)
        self._version += 1
        copy_into(target, new)
        self._transforms = target

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_landing": None, "_transforms": copy(self._transforms)}  # which moves overwrite

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(self.which)

    def _table(self, given: dict[str, Any]) -> ObjectTable:
        most = {"which": len(self._meshes) - 1, "hit_group": _MOST, "mask": 255, "opaque": 1}
        options = {name: _integers(value, name, most[name]) for name, value in given.items()}
        which = options["which"]
        if which.ndim != 1 or len(which) > _MOST:
            raise refuse(_WHAT, f"`which` needs a flat array of up to {_MOST:,} integers, not {describe(which)}.")
        for name, option in options.items():
            if option.shape not in ((), which.shape):
                raise refuse(
                    _WHAT, f"`{name}` needs one value, or one for each of {len(which)} objects: {option.shape}."
                )
        rows = np.empty((len(which), 2), np.uint32)
        rows[:, 0] = which | options["mask"] << 24
        rows[:, 1] = options["hit_group"] | np.where(options["opaque"], _OPAQUE, _NOT_OPAQUE) << 24
        used = np.flatnonzero(np.bincount(2 * options["hit_group"] + self._are_boxes[which]))
        return ObjectTable(options, rows, frozenset((each // 2, bool(each % 2)) for each in used.tolist()))


def _integers(value: Any, name: str, most: int) -> Array:
    array = numbers(value, f"{_WHAT}: {name}")
    if array.size and array.dtype.kind not in ("biu" if name == "opaque" else "iu"):
        raise refuse(_WHAT, f"`{name}` needs {'True or False' if name == 'opaque' else 'integers'}: {describe(array)}.")
    if array.size and not 0 <= array.min() <= array.max() <= most:
        allowed = f"there are {most + 1} meshes" if name == "which" else f"it must lie from 0 to {most}"
        raise refuse(_WHAT, f"`{name}` runs from {array.min()} to {array.max()}, but {allowed}.")
    freeze(integers := array.astype(np.int64))
    return integers


def _is_like(new: Array, old: Array) -> bool:
    return new.shape == old.shape and new.dtype == old.dtype


def _transforms(value: Any, count: int) -> Array | str:
    if isinstance(value, str | View):
        return whole_name(value, f"{_WHAT}: transforms")
    array = numbers(value, f"{_WHAT}: transforms")
    if not (count or array.size):
        return np.zeros((0, 4, 4), np.float32)
    if array.dtype.names or array.shape not in ((count, 4, 4), (count, 3, 4)):
        wanted = f"a matrix for each of {count} objects, as ({count}, 4, 4) or ({count}, 3, 4)"
        raise refuse(_WHAT, f"`transforms` needs {wanted}, not {describe(array)}.")
    with np.errstate(over="ignore"):  # what becomes infinite is never hit
        matrices = np.array(array, np.float32, order="C")
    _check_last_rows(matrices)
    return matrices


def _check_last_rows(matrices: Array) -> None:
    if matrices.shape[1] == 4 and (abs(matrices[:, 3, :3]) > 1e-3).any():
        raise refuse(
            _WHAT,
            "a matrix's last row is not (0, 0, 0, 1). Rays cannot be projected, and the translation belongs in the "
            "last column: if it is in the last row, give transforms.swapaxes(1, 2).",
        )


def _shape(objects: ObjectTable, transforms: Array | str, capacity: int) -> StructureShape:
    """Each build goes through all the room that there is, so there is none to spare until the number changes."""
    count = len(objects.rows)
    if isinstance(transforms, str):
        return StructureShape(max(count, 1), transforms, objects.groups)
    if not capacity:
        capacity = max(count, 1)
    elif not capacity // 4 - 64 <= count <= capacity:
        capacity = min(count + count // 4 + 64, _MOST)
    return StructureShape(capacity, None, objects.groups)


class StructureContent(NamedTuple):
    rows: Array
    transforms: Array | str  # an update may overwrite it


def objects_of(structure: AccelerationStructure) -> StructureContent:
    return StructureContent(structure._objects.rows, structure._transforms)


def land_in(structure: AccelerationStructure, landing: Landing | None) -> None:
    """With None, the structure lets go of any renderer's memory."""
    structure._landing = landing
    if landing is None and not isinstance(structure._transforms, str) and structure._transforms.base is not None:
        structure._transforms = structure._transforms.copy()


def room_of(structure: AccelerationStructure) -> StructureShape:
    return structure._outline


def label_of_structure(structure: AccelerationStructure, name: str) -> str:
    return f'acceleration structure "{name}" ({structure._site})'
