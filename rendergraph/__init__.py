"""A Vulkan render graph: name images, declare passes, write shaders. Barriers, memory and bindings are derived."""

from rendergraph import effects
from rendergraph.app.batch import render_batch
from rendergraph.app.device import Device, devices
from rendergraph.app.renderer import Renderer, Stats, render
from rendergraph.core.declarations import FrameBuffer, ImageInfo
from rendergraph.core.errors import BindingError, DeviceError, Error, GraphError, ShaderError
from rendergraph.core.state import Blend, Sampler, Stencil
from rendergraph.core.views import View, previous
from rendergraph.engine.frame import Frame
from rendergraph.graph.draws import Draw, DrawMany
from rendergraph.graph.graph import Graph
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.passes import ComputePass, FullscreenPass, Pass, RenderPass
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.shader import Shader
from rendergraph.graph.texture import Texture
from rendergraph.inspect.plan import Plan, plan
from rendergraph.present.window import Tick, Window
from rendergraph.scene import shapes
from rendergraph.scene.camera import Camera, cube_views, orthographic, perspective
from rendergraph.scene.models import ModelPart, load_model
from rendergraph.tensors.dlpack import Tensor
from rendergraph.tools.lesson import Moment, Sample
from rendergraph.tools.overlay import Overlay
from rendergraph.vk.adapters import DeviceInfo

__all__ = [
    "BindingError",
    "Blend",
    "Camera",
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
    "ImageInfo",
    "Mesh",
    "ModelPart",
    "Moment",
    "Overlay",
    "Pass",
    "Pipeline",
    "Plan",
    "RenderPass",
    "Renderer",
    "Sample",
    "Sampler",
    "Shader",
    "ShaderError",
    "Stats",
    "Stencil",
    "Tensor",
    "Texture",
    "Tick",
    "View",
    "Window",
    "cube_views",
    "devices",
    "effects",
    "load_model",
    "orthographic",
    "perspective",
    "plan",
    "previous",
    "render",
    "render_batch",
    "shapes",
]
