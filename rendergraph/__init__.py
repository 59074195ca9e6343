"""A Vulkan render graph: name images, declare passes, write shaders. Barriers, memory and bindings are derived."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from rendergraph.app.device import Device, devices
from rendergraph.app.renderer import Renderer, Stats, render
from rendergraph.core.declarations import FrameBuffer, ImageInfo
from rendergraph.core.errors import BindingError, DeviceError, Error, GraphError, ShaderError
from rendergraph.core.native import NativeWindow
from rendergraph.core.state import Blend, Sampler, Stencil
from rendergraph.core.views import View, previous
from rendergraph.graph.boxes import Boxes
from rendergraph.graph.draws import Draw, DrawMany
from rendergraph.graph.graph import Graph
from rendergraph.graph.groups import Group, Loop
from rendergraph.graph.mesh import Mesh, per_instance
from rendergraph.graph.passes import ComputePass, FullscreenPass, Pass, RenderPass
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.ray_pipeline import HitGroup, RayPipeline
from rendergraph.graph.shader import Shader
from rendergraph.graph.shared import SharedImage
from rendergraph.graph.structures import AccelerationStructure
from rendergraph.graph.tables import TextureTable
from rendergraph.graph.texture import Texture
from rendergraph.present.surface import Surface
from rendergraph.present.ticks import Tick
from rendergraph.present.window import Window
from rendergraph.tensors.dlpack import Tensor
from rendergraph.vk.adapters import DeviceInfo

if TYPE_CHECKING:
    from rendergraph import effects
    from rendergraph.app.batch import render_batch
    from rendergraph.engine.frame import Frame
    from rendergraph.inspect.plan import Plan, plan
    from rendergraph.present.canvas_input import CanvasInput
    from rendergraph.scene import shapes
    from rendergraph.scene.animation import Animation, Track
    from rendergraph.scene.camera import Camera, cube_views, orthographic, perspective
    from rendergraph.scene.drawing.view import SceneView, draw_scene
    from rendergraph.scene.files.load import load_scene
    from rendergraph.scene.hierarchy import Pose
    from rendergraph.scene.materials import Material, TextureMap
    from rendergraph.scene.meshlets import Meshlets, meshlets
    from rendergraph.scene.models import ModelPart, load_model
    from rendergraph.scene.nodes import SceneNode
    from rendergraph.scene.optics import Lens, Light
    from rendergraph.scene.primitives import Primitive, Skin
    from rendergraph.scene.scene import Scene
    from rendergraph.tools.lesson import Moment, Sample
    from rendergraph.tools.overlay import Overlay
    from rendergraph.vk.statistics import PassStatistics

__version__ = "0.2.0"

# These are loaded at first use, so that a program which has no need of them starts sooner.
_LATER = {
    "vk.statistics": "PassStatistics",
    "inspect.plan": "Plan plan",
    "engine.frame": "Frame",
    "effects": "effects",
    "app.batch": "render_batch",
    "present.canvas_input": "CanvasInput",
    "scene.shapes": "shapes",
    "scene.animation": "Animation Track",
    "scene.camera": "Camera cube_views orthographic perspective",
    "scene.drawing.view": "SceneView draw_scene",
    "scene.files.load": "load_scene",
    "scene.hierarchy": "Pose",
    "scene.materials": "Material TextureMap",
    "scene.meshlets": "Meshlets meshlets",
    "scene.models": "ModelPart load_model",
    "scene.nodes": "SceneNode",
    "scene.optics": "Lens Light",
    "scene.primitives": "Primitive Skin",
    "scene.scene": "Scene",
    "tools.lesson": "Moment Sample",
    "tools.overlay": "Overlay",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or any misspelt name would pass a type checker

    def __getattr__(name: str) -> object:
        for path, names in _LATER.items():
            if name in names.split():
                module = _import_module(f"rendergraph.{path}")
                return globals().setdefault(name, module if name in ("effects", "shapes") else getattr(module, name))
        raise AttributeError(f"module 'rendergraph' has no attribute {name!r}", name=name, obj=_import_module(__name__))


__all__ = [
    "AccelerationStructure",
    "Animation",
    "BindingError",
    "Blend",
    "Boxes",
    "Camera",
    "CanvasInput",
    "ComputePass",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Draw",
    "DrawMany",
    "Error",
    "Frame",
    "FrameBuffer",
    "FullscreenPass",
    "Graph",
    "GraphError",
    "Group",
    "HitGroup",
    "ImageInfo",
    "Lens",
    "Light",
    "Loop",
    "Material",
    "Mesh",
    "Meshlets",
    "ModelPart",
    "Moment",
    "NativeWindow",
    "Overlay",
    "Pass",
    "PassStatistics",
    "Pipeline",
    "Plan",
    "Pose",
    "Primitive",
    "RayPipeline",
    "RenderPass",
    "Renderer",
    "Sample",
    "Sampler",
    "Scene",
    "SceneNode",
    "SceneView",
    "Shader",
    "ShaderError",
    "SharedImage",
    "Skin",
    "Stats",
    "Stencil",
    "Surface",
    "Tensor",
    "Texture",
    "TextureMap",
    "TextureTable",
    "Tick",
    "Track",
    "View",
    "Window",
    "cube_views",
    "devices",
    "draw_scene",
    "effects",
    "load_model",
    "load_scene",
    "meshlets",
    "orthographic",
    "per_instance",
    "perspective",
    "plan",
    "previous",
    "render",
    "render_batch",
    "shapes",
]
