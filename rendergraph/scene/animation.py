"""Key frames, and their values at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from rendergraph.core.checks import Array, instance, items, refuse, whole
from rendergraph.core.errors import one_of
from rendergraph.scene.fields import settle
from rendergraph.scene.transforms import floats, unit

Animated = Literal["translation", "rotation", "scale", "weights"]
Interpolation = Literal["step", "linear", "cubic"]
WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}


@dataclass(frozen=True, eq=False)
class Track:
    """The key frames of a node's `"translation"`, `"rotation"` (a quaternion x, y, z, w), `"scale"` or `"weights"`."""

    node: int
    """The node's index."""
    property: Animated
    times: Array
    """In seconds, in rising order. Before the first and after the last, the value holds."""
    values: Array
    """A row for each time. For `"cubic"`, three: the slope before, the value and the slope after."""
    interpolation: Interpolation = "linear"
    """`"step"`, `"linear"` or `"cubic"`. A linear rotation takes the shorter way, at a steady speed."""

    def __post_init__(self) -> None:
        settle(self, "node", whole(self.node, "Track: node"))
        one_of(self.property, get_args(Animated), "Track: property")
        one_of(self.interpolation, get_args(Interpolation), "Track: interpolation")
        settle(self, "times", times := floats(self.times, "Track: times"))
        settle(self, "values", values := floats(self.values, "Track: values"))
        if times.ndim != 1 or not len(times) or (times[1:] < times[:-1]).any():
            raise refuse("Track: times", "needs a list of at least one time, in rising order.")
        rows = (len(times), 3) if self.interpolation == "cubic" else (len(times),)
        width = WIDTHS.get(self.property)
        if values.shape[:-1] != rows or width not in (None, values.shape[-1]):
            shape = ", ".join(map(str, (*rows, width or "targets")))
            raise refuse("Track: values", f"needs the shape ({shape}), not {values.shape}.")


@dataclass(frozen=True, eq=False)
class Animation:
    """Tracks that play together."""

    tracks: Sequence[Track]
    name: str = ""

    def __post_init__(self) -> None:
        settle(self, "tracks", tuple(instance(track, Track, "Animation: tracks") for track in items(self.tracks)))
        instance(self.name, str, "Animation: name")

    @property
    def duration(self) -> float:
        """The time of the last key frame, in seconds."""
        return self._duration

    @cached_property
    def _duration(self) -> float:
        return max((float(track.times[-1]) for track in self.tracks), default=0.0)


class Player:
    """Evaluates all the tracks of some animations, in a few numpy calls however many there are."""

    def __init__(self, animations: Sequence[Animation]) -> None:
        alike = defaultdict(list)
        # A later animation replaces the track of an earlier one.
        tracks = {(track.node, track.property): (track, each.duration) for each in animations for track in each.tracks}
        for track, duration in tracks.values():
            alike[track.property, track.interpolation, track.values.shape[-1]].append((track, duration))
        self.curves = [_Curves(*zip(*group, strict=True)) for group in alike.values()]
        self.reshaped = np.unique(np.array([node for node, name in tracks if name in ("rotation", "scale")], np.intp))

    def values(self, time: float, loop: bool) -> Iterator[tuple[str, Array, Array]]:
        """A property, the indices of some nodes, and a row of values for each of them."""
        for curves in self.curves:
            yield curves.property, curves.nodes, curves.at(time, loop)


class _Curves:
    """Tracks of one kind, laid end to end."""

    def __init__(self, tracks: Sequence[Track], durations: Sequence[float]) -> None:
        self.property, self.interpolation = tracks[0].property, tracks[0].interpolation
        self.nodes, self.durations = np.array([track.node for track in tracks]), np.array(durations)
        counts = np.array([len(track.times) for track in tracks])
        self.last = counts.cumsum() - 1
        self.times = _as_stored(np.concatenate([track.times for track in tracks]))
        self.values = np.concatenate([track.values for track in tracks])
        self.start, self.end = self.times[self.last + 1 - counts], self.times[self.last]
        # Complex numbers sort by their real part first, so one search finds every track's key frame.
        self.keys = np.arange(len(tracks)).repeat(counts) + 1j * self.times

    def at(self, time: float, loop: bool) -> Array:
        now = np.full(len(self.nodes), time)
        if loop:
            outside = (self.durations > 0) & ((time < 0) | (_as_stored(now) > _as_stored(self.durations)))
            now[outside] %= self.durations[outside]
        now = _as_stored(now).clip(self.start, self.end)
        before = self.keys.searchsorted(np.arange(len(now)) + 1j * now, "right") - 1
        after = np.minimum(before + 1, self.last)
        first: Array = self.values[before]
        if self.interpolation == "step":
            return first
        span = (self.times[after] - self.times[before])[:, None]
        share = (now - self.times[before])[:, None] / np.where(span > 0, span, 1)
        if self.interpolation == "cubic":
            return _hermite(first, self.values[after], share, span)
        return (_slerp if self.property == "rotation" else _lerp)(first, self.values[after], share)


def _as_stored(times: Array) -> Array:
    """Files hold times as float32. Rounded the same way, the time 0.1 is on the key frame at 0.1."""
    return times.astype(np.float32).astype(np.float64)


def _lerp(first: Array, second: Array, share: Array) -> Array:
    return np.asarray(first + (second - first) * share)


def _slerp(first: Array, second: Array, share: Array) -> Array:
    """The result is not yet of length 1."""
    first, second = unit(first, (0, 0, 0, 1)), unit(second, (0, 0, 0, 1))
    cosine = np.einsum("ij,ij->i", first, second)[:, None]
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-6)
    return np.asarray(np.sin((1 - share) * angle) * first + np.copysign(np.sin(share * angle), cosine) * second)


def _hermite(first: Array, second: Array, t: Array, span: Array) -> Array:
    slopes = span * t * (1 - t) * ((1 - t) * first[:, 2] - t * second[:, 0])
    return np.asarray(_lerp(first[:, 1], second[:, 1], t * t * (3 - 2 * t)) + slopes)
