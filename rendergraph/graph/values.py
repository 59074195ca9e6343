"""What can be bound to a name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import BindingError, user_site
from rendergraph.core.state import Sampler
from rendergraph.core.views import View, as_written
from rendergraph.graph.arrays import as_array, check_count
from rendergraph.graph.shared import SharedImage
from rendergraph.graph.structures import AccelerationStructure
from rendergraph.graph.tables import TextureTable
from rendergraph.graph.texture import Texture
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.dlpack import is_on_cuda

Bindings = Mapping[str, Any]


@dataclass(frozen=True)
class OwnTexture:
    """Stands for a texture of each draw, by its place among them, so that draws which differ in no more bind alike."""

    at: int


@dataclass(frozen=True)
class Ref:
    """A bound texture, graph resource or sampler, or a pair of them."""

    # An empty table is false.
    target: View | Texture | OwnTexture | TextureTable | SharedImage | AccelerationStructure | None = None
    sampler: Sampler | None = None


Refs = tuple[Ref, ...]  # several for an array of textures


def capture(value: Any, key: object, owner: object) -> Array | Refs:
    """A private copy of numbers, or references to resources."""
    try:
        if not isinstance(key, str):
            raise ValueError("a key must be a string")
        if is_on_cuda(value):
            return as_array(value, keep_on_gpu=True)
        return _refs(value) or np.array(_numbers(value), order="C")
    except (ValueError, RecursionError) as error:
        raise BindingError(
            f'{owner} ({user_site()}): cannot bind "{key}": {error}. Give a number, vector, matrix, array, dict, '
            "Texture, TextureTable, Sampler, (image, sampler) pair, AccelerationStructure, or the name of a graph "
            "image or buffer."
        ) from None


def capture_all(bind: Bindings | None, owner: object) -> dict[str, Any]:
    if bind is not None and not isinstance(bind, Mapping):
        raise BindingError(f"{owner} ({user_site()}): bind= needs a dict, not {type(bind).__name__}.") from None
    return {key: capture(value, key, owner) for key, value in (bind or {}).items()}


def release(value: Array | Refs) -> Any:
    """What `capture` holds, as a user would write it."""
    if not isinstance(value, tuple):
        copy = np.array(value)
        copy.flags.writeable = False  # editing it in place would change nothing
        if value.ndim or value.dtype.names:
            return copy
        return copy[()] if value.dtype == np.uint8 else copy.item()  # as an int, 255 would no longer stand for 1
    plain = [as_written(ref.target) if isinstance(ref.target, View) else ref.target for ref in value]
    parts = [_as_bound(target, ref.sampler) for target, ref in zip(plain, value, strict=True)]
    return parts[0] if len(parts) == 1 else parts


def _as_bound(target: object, sampler: Sampler | None) -> object:
    if sampler is None or (isinstance(target, TextureTable) and sampler == target.sampler):
        return target
    return sampler if target is None else (target, sampler)


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], Sampler)


def _ref(value: Any, shared: Sampler | None = None) -> Ref | None:
    target, sampler = value if _is_pair(value) else (value, shared)
    if isinstance(target, TextureTable):
        return Ref(target, sampler or target.sampler)
    if isinstance(target, str | View | Texture | SharedImage | AccelerationStructure):
        return Ref(View(target) if isinstance(target, str) else target, sampler)
    return Ref(sampler=value) if isinstance(value, Sampler) else None


def _refs(value: Any) -> Refs:
    """Empty where `value` is not made of resources. A sampler after a list serves those that have none of their own."""
    if single := _ref(value):
        return (single,)
    if not isinstance(value, list | tuple) or not value:
        return ()
    parts, shared = value if _is_pair(value) and not isinstance(value[0], Sampler) else (value, None)
    if shared and not (isinstance(parts, list | tuple) and parts):
        raise ValueError(f"a sampler is paired with a {type(parts).__name__} that holds no Texture or image's name")
    if not shared and not _ref(parts[0]):
        return ()
    refs = tuple(filter(None, (_ref(part, shared) for part in parts)))
    if len(refs) < len(parts):
        at = next(at for at, part in enumerate(parts) if not _ref(part))
        raise ValueError(f"entry {at} of a list of textures or samplers is a {type(parts[at]).__name__}")
    return refs


def _numbers(value: Any) -> Array:
    """Dicts, and lists of them, become structured arrays, so that one packer serves all."""
    if isinstance(value, Mapping) and value:
        fields = {str(name): _numbers(part) for name, part in value.items()}
        record = np.zeros((), [(name, part.dtype, part.shape) for name, part in fields.items()])
        for name, part in fields.items():
            record[name] = part
        return record
    if not (isinstance(value, list | tuple) and _starts_with_a_dict(value)):
        return as_array(value)
    check_count(value)
    if isinstance(value[0], Mapping):
        if any(not isinstance(part, Mapping) or part.keys() != value[0].keys() for part in value):
            raise ValueError("the dicts of a list must have the same keys")
        fields = {str(name): _numbers([part[name] for part in value]) for name in value[0]}
        records = np.zeros(len(value), [(name, part.dtype, part.shape[1:]) for name, part in fields.items()])
        for name, part in fields.items():
            records[name] = part
        return records
    parts = [_numbers(part) for part in value]  # an array of arrays of structs
    try:
        return np.stack(parts)
    except TypeError:
        raise ValueError("the dicts of a list must have the same keys") from None


def _starts_with_a_dict(value: Any) -> bool:
    return _starts_with_a_dict(value[0]) if isinstance(value, list | tuple) and value else isinstance(value, Mapping)


def kind_of(value: Array | Refs | bytes | None) -> object:
    """What name resolution depends on: assigning a value of the same kind changes no structure."""
    if isinstance(value, np.ndarray):
        return str(value.dtype) if value.dtype.names else "numbers"
    return "numbers" if isinstance(value, bytes) else "cuda" if isinstance(value, CudaArray) else value


def differ_in_textures_alone(one: object, other: object) -> bool:
    if not (isinstance(one, tuple) and isinstance(other, tuple) and len(one) == len(other)):
        return False
    return all(
        a == b or (isinstance(a.target, Texture) and isinstance(b.target, Texture) and a.sampler == b.sampler)
        for a, b in zip(one, other, strict=True)
    )
