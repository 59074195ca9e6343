"""Write docs/samples.md and its pictures: `python docs/gallery.py`, or with names to render only those samples."""

import html
import sys
from pathlib import Path

from PIL import Image

import rendergraph as rg
from rendergraph.tools import samples

DOCS = Path(__file__).parent
FEATURED, TIME = "showcase", 1.0
SECTIONS = {
    "Basics": "triangle textures lighting model",
    "Pipeline state": "depth_testing stencil_testing blending face_culling cubemaps dynamic_mesh geometry_shader "
    "tessellation meshlets bindless instancing anti_aliasing",
    "Light and several passes": "render_passes framebuffers gamma shadow_mapping point_shadows normal_mapping "
    "hdr bloom deferred_shading ssao pbr volumetric_fog",
    "Rays": "path_tracing ray_traced_shadows lidar",
    "The graph itself": "resource_aliasing particles fluid dynamic_resolution gpu_culling occlusion_culling "
    "dataset showcase",
    "In other programs": "qt_editor",
}

OPENING = f"""\
<!-- Written by docs/gallery.py. Change that, or a sample's docstring, and run it. -->

# Samples

![The {FEATURED} sample](images/{FEATURED}.jpg)

Each sample is one file that opens with what it teaches. Its textures and models are generated.

```sh
rendergraph samples                                        # list them
rendergraph sample shadow_mapping                          # in a window
rendergraph sample shadow_mapping --mode 3 --out acne.png  # to a file, with no window
rendergraph sample shadow_mapping --copy mine              # with its shaders, to change
```

Number keys and Tab choose a mode, and F1, F2, ... flip the switches. WASD, Space and Shift fly, a drag with the right
button looks round, the wheel zooms and Esc quits. I opens the [inspector](tools.md#inspector).
"""

CLOSING = """\
## Where the ideas come from

`render_passes` follows the RenderPasses sample of LiteFX. The course follows the lessons of
[LearnOpenGL](https://learnopengl.com), by way of masm64-dx11, their port to Direct3D 11. No code, shader or picture is
taken from any of them. [From Direct3D 11 and OpenGL](from-d3d11-and-opengl.md) translates their terms.

`python docs/gallery.py` writes this page and its pictures again.
"""


def page() -> str:
    sections = {title: [n for n in names.split() if n in samples.names()] for title, names in SECTIONS.items()}
    sections["More"] = [name for name in samples.names() if not any(name in names for names in sections.values())]
    tables = [
        "\n".join([f"## {title}", "", "| Picture | Sample |", "|---|---|", *map(row, names), ""])
        for title, names in sections.items()
        if names
    ]
    return "\n".join([OPENING, *tables, CLOSING])


def row(name: str) -> str:
    sample = samples.load(name)
    lines = [f"**[{name}](../samples/{name}.py)**", cell(samples.summary(name))]
    if sample.modes:
        lines.append("Modes: " + "; ".join(f"{number} {cell(mode)}" for number, mode in enumerate(sample.modes, 1)))
    if flags := [*sample.switches, *sample.options]:
        lines.append("Flags: " + ", ".join(f"`--{flag.replace('_', '-')}`" for flag in flags))
    return f'| <img src="images/{name}.jpg" width="320" alt="{name}"> | {"<br>".join(lines)} |'


def cell(text: str) -> str:
    return html.escape(text, quote=False).replace("|", "\\|")


def picture(name: str, device: rg.Device) -> Image.Image:
    """A thumbnail is rendered at twice its size and halved, which smooths the edges."""
    sample = samples.load(name)
    size, shrink = ((1280, 720), 1) if name == FEATURED else ((960, 540), 2)
    graph, update = sample.start()
    with rg.Renderer(graph, size, device=device) as renderer:
        for now in sample.moments(size, time=TIME):
            update(now)
            renderer.render()
        return Image.fromarray(renderer.read()).convert("RGB").reduce(shrink)


if __name__ == "__main__":
    (DOCS / "images").mkdir(exist_ok=True)
    with rg.Device() as device:
        for name in sys.argv[1:] or samples.names():
            picture(name, device).save(DOCS / "images" / f"{name}.jpg", quality=85, subsampling=0, optimize=True)
            print(name)
    (DOCS / "samples.md").write_text(page(), encoding="utf-8")
