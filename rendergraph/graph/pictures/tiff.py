"""The TIFF files that Pillow cannot read, or not with all of their bits and pages."""

import io
import re
from typing import Any

import numpy as np

from rendergraph.graph.pictures.data import TextureData, check_size
from rendergraph.graph.pictures.pillow import oriented, with_four_channels

MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_BITS, _DESCRIPTION, _PLANAR = 258, 270, 284
_GREY, _RGB = 1, 2


def is_beyond_pillow(image: Any) -> bool:
    tags = image.tag_v2
    stack = re.match(r"ImageJ=.*\bimages=(\d+)", str(tags.get(_DESCRIPTION)), re.DOTALL)  # its pages may be unlisted
    deep_colour = max(tags.get(_BITS, (1,))) > 8 and len(image.getbands()) > 1
    return bool(stack and int(stack[1]) > image.n_frames) or (deep_colour and tags.get(_PLANAR) == 2)


def read_tiff(data: bytes, upright: bool) -> TextureData:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as file:
        if not file.series:
            raise ValueError("it is truncated or damaged")
        series, page = file.series[0], file.series[0].keyframe
        if len(file.series) > 1 and sum(len(each) for each in file.series if not each.keyframe.is_reduced) > len(
            series
        ):
            raise ValueError("its pages form several series. Read it with tifffile, and pass the array")
        width, height, channels = page.imagewidth, page.imagelength, page.samplesperpixel
        check_size(width, height, series.size // max(width * height * channels, 1))
        dtype, is_plain = series.dtype, page.photometric in (_GREY, _RGB) and channels <= 4
        if not is_plain or not (dtype.kind == "f" or (dtype.kind == "u" and page.bitspersample in (8, 16))):
            holds = f"{channels} channels of {dtype}, as {getattr(page.photometric, 'name', page.photometric)}"
            raise ValueError(f"it holds {holds}, which is not supported. Read it with tifffile, and pass the array")
        texels = series.asarray()
        texels = np.moveaxis(texels, series.axes.index("S"), -1) if "S" in series.axes else texels
        orientation = page.tags.valueof("Orientation", 1) if upright else 1
    texels = texels.astype(np.float32 if dtype.itemsize > 4 else dtype.name).reshape(-1, height, width, channels)
    return TextureData.of(np.stack([with_four_channels(oriented(each, orientation)) for each in texels]))
