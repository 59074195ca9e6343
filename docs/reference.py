"""Writes docs/api.md from the docstrings: python docs/reference.py"""

import ast
import dataclasses
import inspect
import itertools
import re
import textwrap
import typing
from pathlib import Path

import rendergraph as rg
from rendergraph.core import accesses, formats, mips, spaces, specs, state
from rendergraph.graph import texture
from rendergraph.graph.draws import DrawCall
from rendergraph.scene import animation, materials, optics
from rendergraph.scene.drawing import raster, view
from rendergraph.spirv import interface
from rendergraph.vk import features

PAGE = Path(__file__).with_name("api.md")
SPECIAL = ("__getitem__", "__setitem__", "__delitem__", "__enter__")
OPTIONS = {
    formats: ["FormatName"],
    state: [
        "Compare",
        "StencilOp",
        "BlendName",
        "Factor",
        "BlendOp",
        "Topology",
        "Polygon",
        "Cull",
        "Front",
        "Filter",
        "Wrap",
    ],
    texture: ["Kind"],
    specs: ["Resolve"],
    mips: ["Reduce"],
    spaces: ["Space"],
    accesses: ["QueueName"],
    interface: ["Language"],
    view: ["Method"],
    materials: ["AlphaMode"],
    optics: ["LightKind"],
    animation: ["Animated", "Interpolation"],
}


def public(module=rg, prefix=""):
    """Every public name with its object, submodules unfolded."""
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def members(kind):
    """What the library's own classes add to `kind`. Those of a public base are listed under that base."""
    exported = {value for _, value in public() if inspect.isclass(value)} - {kind}
    inherited = {base for other in exported if other in kind.__mro__ for base in other.__mro__}
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("rendergraph") and base not in inherited:
            own = {name: value for name, value in vars(base).items() if name in SPECIAL or name[0] != "_"}
            found |= {name: getattr(value, "__func__", value) for name, value in own.items()}  # of a classmethod
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return {name: None for name in fields if name[0] != "_"} | found


def is_made_by_users(kind):
    handed_out = (rg.Error, rg.Pass, rg.Draw, rg.DrawMany, rg.Frame, rg.Plan, rg.Stats, rg.Tick, rg.Moment)
    handed_out += (rg.SceneNode, rg.SceneView, rg.Pose, rg.Group, rg.SharedImage, rg.Meshlets, rg.PassStatistics)
    return kind is not rg.Surface and not issubclass(
        kind, (*handed_out, rg.DeviceInfo, rg.FrameBuffer, rg.ImageInfo, rg.Tensor, rg.ModelPart)
    )


def parameters(function):
    """As a caller sees them: `**arguments` is spelled out where it has a fixed set of names."""
    for each in inspect.signature(function).parameters.values():
        if typing.get_origin(each.annotation) is typing.Unpack:
            for name in typing.get_args(each.annotation)[0].__annotations__:
                yield inspect.Parameter(name, each.KEYWORD_ONLY, default=DrawCall._field_defaults[name])
        elif each.name not in ("self", "cls"):
            yield each.replace(annotation=each.empty)


def signature(function):
    return re.sub(r"<factory>", "...", str(inspect.Signature(list(parameters(function)))))


def field_notes(kind):
    """The strings that follow a class's fields."""
    own = [base for base in reversed(kind.__mro__) if base.__module__.startswith("rendergraph")]
    body = [line for base in own for line in ast.parse(textwrap.dedent(inspect.getsource(base))).body[0].body]
    return {
        field.target.id: note.value.value
        for field, note in itertools.pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr)
    }


def describe(name, value):
    if inspect.isclass(value):
        bases = [base.__name__ for base in value.__mro__[1:] if base.__name__ in rg.__all__][:1]
        yield f"## `{name}`"
        yield (
            f"`{name}{signature(value)}`"
            if is_made_by_users(value)
            else "".join(f"A kind of `{base}`." for base in bases)
        )
        yield inspect.getdoc(value)
        notes, attributes = field_notes(value), []
        for member, item in members(value).items():
            if inspect.isfunction(item) and member not in SPECIAL:
                yield f"**`{member}{signature(item)}`**"
                yield inspect.getdoc(item) or ""
            elif text := notes.get(member) or (isinstance(item, property) and inspect.getdoc(item)):
                yield f"**`{member}`**: {text}"
            elif member not in SPECIAL:
                attributes.append(f"`{member}`")
        yield f"Attributes: {', '.join(attributes)}." if attributes else ""
    elif inspect.isfunction(value):
        yield from (f"## `{name}`", f"`{name}{signature(value)}`", inspect.getdoc(value))


def options():
    for module, names in OPTIONS.items():
        for name in names:
            yield name, (*typing.get_args(getattr(module, name)), *(texture._ROWS if name == "Kind" else ()))
    yield "Output", tuple(raster.OUTPUTS)
    yield "Feature", sorted([*features.FEATURES, "async_compute"])


def page():
    parts = ["# API reference", "All names are in `rendergraph`. `python docs/reference.py` writes this page."]
    for name, value in public():
        parts += describe(name, value)
    rows = [f"| {name} | {', '.join(f'`{option}`' for option in values)} |" for name, values in options()]
    parts += ["## String options", "\n".join(["| Kind | Values |", "|---|---|", *rows])]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
