"""The types of arguments that several commands take."""

import argparse
from pathlib import Path

from rendergraph.tools import video


def is_video(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in video.CODECS


def out_argument(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", *video.CODECS):
        raise argparse.ArgumentTypeError(f"{text!r} must end in .png or, for a video, {' '.join(video.CODECS)}")
    return Path(text)


def number_argument(low: float, high: float, text: str) -> float:
    try:
        if low <= (number := float(text)) <= high:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from {low:g} to {high:g}")
