"""Carries a video's sound, subtitles and chapters into another file: copied where it takes them, and else converted."""

import logging
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

Packets = Callable[[Any], Iterable[Any]]  # from a packet of the source to those of the target


class Takes(NamedTuple):
    """What a kind of file holds. The first codec of each kind is the one that others are converted to."""

    sound: tuple[str, ...]
    subtitles: tuple[str, ...]


_TEXTS = ("ass", "subrip", "webvtt", "mov_text", "text")
_TAKES = {
    ".mp4": Takes(("aac", "mp3", "ac3", "eac3", "alac", "opus", "flac"), ("mov_text", "dvd_subtitle")),
    ".mov": Takes(("aac", "mp3", "ac3", "eac3", "alac", "pcm_s16le", "pcm_s24le"), ("mov_text",)),
    ".webm": Takes(("opus", "vorbis"), ("webvtt",)),
    ".mkv": Takes(("aac",), ("subrip", "ass", "webvtt", "dvd_subtitle", "dvb_subtitle", "hdmv_pgs_subtitle")),
}
# From the fewest channels up: those that the encoder takes, and that are known again when they are decoded.
_LAYOUTS = {
    "aac": ("mono", "stereo", "3.0", "quad", "4.0", "5.0", "5.1", "7.1"),
    "libopus": ("mono", "stereo", "3.0", "quad", "5.1", "7.1"),  # FFmpeg swaps channels of its 5.0 and 6.1
}
_SIDE_TO_BACK = {"SL": "BL", "SR": "BR"}
_MILLISECOND = Fraction(1, 1000)

_log = logging.getLogger("rendergraph")


class Tracks:
    def __init__(self, source: Any, target: Any, suffix: str) -> None:
        """Both are PyAV's containers."""
        self._target, self._takes = target, _TAKES[suffix]
        self._routes: dict[int, Packets] = {}
        self._encoders: list[Any] = []
        self._copied_sound = target.supported_codecs if suffix == ".mkv" else self._takes.sound
        for sound in source.streams.audio:
            if sound.codec_context:
                self._add_sound(sound)
        for subtitles in source.streams.subtitles:
            self._add_subtitles(subtitles)
        for font in source.streams.attachments if suffix == ".mkv" else ():  # styled subtitles name their fonts
            target.add_attachment(font.name, font.mimetype or "application/octet-stream", font.data)
        target.set_chapters(source.chapters())

    def carry(self, packet: Any) -> None:
        if route := self._routes.get(packet.stream.index):
            self._target.mux(list(route(packet)))

    def finish(self) -> None:
        for stream in self._encoders:
            self._target.mux(stream.encode(None))

    def _add_sound(self, given: Any) -> None:
        if _codec(given) in self._copied_sound:
            self._copy(given)
            return
        codec, source = {"opus": "libopus", "aac": "aac"}[self._takes.sound[0]], given.codec_context.layout
        layout = _layout_for([channel.name for channel in source.channels], _LAYOUTS[codec])
        if layout is None:
            layout = "stereo" if source.nb_channels <= 2 else "5.1" if source.nb_channels <= 5 else "7.1"
            _log.warning(
                "Track %d's sound is remixed from %s to %s. An .mkv keeps it.", given.index, source.name, layout
            )
        stream = self._target.add_stream(codec, 48000, layout=layout)
        self._encoders.append(stream)
        self._route(given, stream, lambda packet: _encoded(packet, stream))

    def _add_subtitles(self, given: Any) -> None:
        if _codec(given) in self._takes.subtitles:
            self._copy(given)
        elif _codec(given) in _TEXTS:
            given.codec_context.open(strict=False)
            stream = self._target.add_stream(self._takes.subtitles[0], time_base=_MILLISECOND)
            stream.codec_context.subtitle_header = given.codec_context.subtitle_header
            self._route(given, stream, lambda packet: _converted(packet, stream))
        else:
            _log.warning("The subtitles in track %d (%s) do not fit this kind of file.", given.index, _codec(given))

    def _copy(self, given: Any) -> None:
        stream = self._target.add_stream_from_template(given)

        def moved(packet: Any) -> list[Any]:
            packet.stream = stream
            return [packet] if packet.size else []

        self._route(given, stream, moved)

    def _route(self, given: Any, stream: Any, packets: Packets) -> None:
        stream.metadata.update({key: text for key, text in given.metadata.items() if key in ("language", "title")})
        stream.disposition = given.disposition
        self._routes[given.index] = packets


def _layout_for(speakers: Sequence[str], layouts: Sequence[str]) -> str | None:
    """The first that has a channel for each of the speakers. Any further channels stay silent."""
    if set(speakers) == {"NONE"}:  # the file gives only their number
        return next((name for name in layouts if len(_speakers(name)) == len(speakers)), None)
    at_the_back = {_SIDE_TO_BACK.get(each, each) for each in speakers}  # as one pair of surrounds may be called
    ways = [set(speakers), at_the_back] if len(at_the_back) == len(speakers) else [set(speakers)]
    return next((name for name in layouts if any(way <= _speakers(name) for way in ways)), None)


def _speakers(layout: str) -> set[str]:
    import av

    return {channel.name for channel in av.AudioLayout(layout).channels}


def _codec(stream: Any) -> str:
    return str(stream.codec_context.codec.canonical_name) if stream.codec_context else "unknown"


def _encoded(packet: Any, stream: Any) -> Iterable[Any]:
    for frame in packet.decode():
        if frame.layout.channels[0].name == "NONE" and frame.layout.nb_channels == stream.layout.nb_channels:
            # Or the resampler would guess other speakers for these channels, and mix them.
            named = frame.from_ndarray(frame.to_ndarray(), frame.format.name, stream.layout.name)
            named.rate, named.pts, named.time_base = frame.rate, frame.pts, frame.time_base
            frame = named
        yield from stream.encode(frame)


def _converted(packet: Any, stream: Any) -> Iterable[Any]:
    cue = packet.stream.codec_context.decode2(packet) if packet.size else None
    if cue and len(cue):
        out = stream.codec_context.encode_subtitle(cue)
        out.stream, out.time_base = stream, packet.time_base
        out.pts, out.dts, out.duration = packet.pts, packet.pts, packet.duration
        yield out
