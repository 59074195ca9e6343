"""Video files as streams of upright RGBA arrays, through PyAV."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rendergraph.core.checks import Array, Size
from rendergraph.core.errors import Error, missing_extra
from rendergraph.core.files import whole_file
from rendergraph.engine.frame import Frame
from rendergraph.tools.tracks import Tracks

_H264 = "libx264", {"crf": "18", "preset": "fast"}
_VP9 = "libvpx-vp9", {"crf": "24", "b": "0", "cpu-used": "4", "row-mt": "1"}
_AV1 = "libsvtav1", {"crf": "24", "preset": "8"}  # for 10 bits in WebM, which PyAV's VP9 lacks
CODECS = {".mp4": _H264, ".mov": _H264, ".mkv": _H264, ".webm": _VP9}

_BT709, _BT2020, _LIMITED_RANGE, _FULL_RANGE = 1, 9, 1, 2  # FFmpeg's numbers
_DEEP_WHITE = 255 << 8  # the 16-bit RGB that FFmpeg takes for white when it converts from or to limited-range YUV
_AHEAD = 2  # frames that the GPU works on while an earlier one is encoded
_PIXELS = {False: "rgba", True: "rgba64le"}  # by whether the video has more than 8 bits


class VideoPicture(NamedTuple):
    pixels: Array
    pts: int  # in ticks of the stream's time base
    duration: int


def _av() -> Any:
    try:
        import av
    except ImportError as error:
        raise missing_extra("Video", "video") from error
    return av


@contextmanager
def _blaming(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except _av().FFmpegError as error:
        raise Error(f'The video "{path}" cannot be {verb}: {error.strerror}.') from None


class Reader:
    """The first video stream of a file, turned as a player would show it."""

    def __init__(self, path: Path, container: Any) -> None:
        self._path, self.container = path, container
        self.stream = container.streams.best("video")
        if self.stream is None:
            raise Error(f'"{path}" holds no video.')
        self.stream.codec_context.thread_type = "AUTO"
        format = self.stream.codec_context.format
        self.deep = bool(format) and max(each.bits for each in format.components) > 8
        self.rate = Fraction(self.stream.guessed_rate or self.stream.average_rate or 25)
        self.count = self.stream.frames or round((container.duration or 0) / 1e6 * self.rate) or None
        self.aspect = Fraction(self.stream.sample_aspect_ratio or 1)  # of a pixel
        self._turned = False
        # AVI stores no times to show frames at, and FFmpeg's guesses are late and out of order with B-frames.
        self._slots: deque[int] | None = deque() if container.format.name == "avi" else None

    def pictures(self, on_other: Callable[[Any], None]) -> Iterator[VideoPicture]:
        """The packets of other streams go to `on_other` as they come."""
        step = max(1, round(1 / (self.rate * self.stream.time_base)))
        size, last, reached = None, None, 0.0
        with _blaming(self._path, "read"):
            for packet in self.container.demux():
                if packet.pts is not None:
                    reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is not self.stream:
                    on_other(packet)
                    continue
                if self._slots is not None and packet.size and packet.dts is not None:
                    self._slots.append(packet.dts)
                for frame in packet.decode():
                    size = size or (frame.width, frame.height)  # a recorded call may change size midway
                    pts = self._pts(frame)
                    in_order = pts is not None and (last is None or pts > last)
                    last = pts if in_order else 0 if last is None else last + step
                    yield VideoPicture(self._upright(frame, size), last, frame.duration or step)
        declared = (self.container.duration or 0) / 1e6
        if size is None or 0 < reached < declared - max(0.5, 0.05 * declared):
            raise Error(f'The video "{self._path}" is cut short: it has {reached:.1f} of its {declared:.1f} seconds.')

    def _pts(self, frame: Any) -> Any:
        """Frames come out in the order in which they are shown, so in AVI each takes the next packet's time."""
        if (slots := self._slots) is None:
            return frame.pts
        held = self.stream.codec_context.reorder_depth + 1
        while frame.dts is not None and len(slots) > held and slots[held] <= frame.dts:
            slots.popleft()  # more than the decoder holds back: that packet gave no frame
        return slots.popleft() if slots else None

    def _upright(self, frame: Any, size: Size) -> Array:
        # Players take untagged video of HD size for Rec. 709.
        matrix = "itu709" if frame.colorspace == 2 and frame.height >= 720 else None
        pixels: Array = frame.to_ndarray(
            width=size[0], height=size[1], format=_PIXELS[self.deep], src_colorspace=matrix
        )
        is_yuv = not frame.format.is_rgb and len(frame.format.components) > 2
        if self.deep and is_yuv and frame.color_range != _FULL_RANGE:
            pixels = np.minimum(pixels, _DEEP_WHITE)
            pixels += pixels >> 8
        if (display := frame.side_data.get("DISPLAYMATRIX")) is None:
            return pixels
        a, b, _, c, d, *_ = np.frombuffer(bytes(display), np.int32).tolist()  # shown at (ax + cy, bx + dy)
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
            if not self._turned:
                self.aspect, self._turned = 1 / self.aspect, True
        return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


class Writer:
    """Encodes pictures, and carries the other tracks of a `source` over."""

    def __init__(self, path: Path, container: Any, rate: Fraction, source: Reader | None) -> None:
        self._path, self._container, self._source = path, container, source
        suffix, self._deep = path.suffix.lower(), bool(source and source.deep)
        codec, options = _AV1 if self._deep and suffix == ".webm" else CODECS[suffix]
        os.environ.setdefault("SVT_LOG", "1")  # or the AV1 encoder prints its whole configuration
        self._stream = container.add_stream(codec, rate, options)
        self._time_base = source.stream.time_base if source else 1 / rate
        self._stream.time_base = self._stream.codec_context.time_base = self._time_base
        self._tracks = Tracks(source.container, container, suffix) if source else None
        wide = source and source.stream.codec_context.colorspace == _BT2020
        self._colorspace = _BT2020 if wide else _BT709
        self._early: list[Any] | None = []  # what came before the first picture, which settles the size
        self._durations: dict[int, int] = {}

    def carry(self, packet: Any) -> None:
        if self._early is not None:
            self._early.append(packet)
        elif self._tracks:
            with _blaming(self._path, "written"):
                self._tracks.carry(packet)

    def add(self, picture: VideoPicture) -> None:
        if self._early is not None:
            self._start(picture.pixels.shape[1], picture.pixels.shape[0])
        pixels = picture.pixels - (picture.pixels >> 8) if self._deep else picture.pixels  # to _DEEP_WHITE
        frame = _av().VideoFrame.from_ndarray(pixels, _PIXELS[self._deep])
        format = self._stream.codec_context.pix_fmt
        matrix = "bt2020" if self._colorspace == _BT2020 else "itu709"
        frame = frame.reformat(format=format, dst_colorspace=matrix, dst_color_range=_LIMITED_RANGE)
        frame.pts, frame.time_base, self._durations[picture.pts] = picture.pts, self._time_base, picture.duration
        self._encode(frame)

    def _start(self, width: int, height: int) -> None:
        codec = self._stream.codec_context
        halvable = codec.name != "libx264" or not (width % 2 or height % 2)  # H.264 needs even sides for 4:2:0
        codec.width, codec.height = width, height
        codec.pix_fmt = ("yuv420p" if halvable else "yuv444p") + ("10le" if self._deep else "")
        codec.colorspace, codec.color_range, codec.thread_type = self._colorspace, _LIMITED_RANGE, "AUTO"
        codec.color_primaries = codec.color_trc = _BT709
        if source := self._source:
            given = source.stream.codec_context
            codec.color_primaries, codec.color_trc = given.color_primaries, given.color_trc
            codec.sample_aspect_ratio = source.aspect
        early, self._early = self._early, None
        for packet in early or ():
            self.carry(packet)

    def _encode(self, frame: Any) -> None:
        with _blaming(self._path, "written"):
            for packet in self._stream.encode(frame):
                packet.duration = self._durations.pop(packet.pts, 0)  # or the last picture would have none
                self._container.mux(packet)

    def finish(self) -> None:
        self._encode(None)
        if self._tracks:
            self._tracks.finish()


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    av = _av()
    # Tags need not be UTF-8. PyAV takes any from version 19 on, which Python 3.11 cannot have.
    lenient = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
    with _blaming(path, "read"):
        container = av.open(str(path.absolute()), **lenient)  # a relative name could pass for a URL
    with container:
        yield Reader(path, container)


@contextmanager
def writing(path: Path, rate: Fraction, source: Reader | None = None) -> Iterator[Writer]:
    av = _av()
    with whole_file(path) as draft, _blaming(path, "written"), av.open(str(draft), "w") as container:
        yield (writer := Writer(path, container, rate, source))
        writer.finish()


def encode(frames: Iterable[tuple[Frame, int, int]], writer: Writer, count: int | None) -> None:
    """Write frames that each read one image, with their pts and duration. Later ones are submitted meanwhile."""
    from tqdm import tqdm

    def write_oldest() -> None:
        frame, pts, duration = waiting.popleft()
        (pixels,) = frame.values()
        writer.add(VideoPicture(pixels, pts, duration))
        progress.update()

    waiting: deque[tuple[Frame, int, int]] = deque()
    with tqdm(total=count, unit=" frames", disable=None) as progress:
        for each in frames:
            waiting.append(each)
            if len(waiting) > _AHEAD:
                write_oldest()
        while waiting:
            write_oldest()
