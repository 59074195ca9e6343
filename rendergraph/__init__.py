"""A Vulkan render graph: name images, declare passes, write shaders. Barriers, memory and bindings are derived."""

from rendergraph import effects
from rendergraph.errors import BindingError, DeviceError, Error, GraphError, ShaderError
from rendergraph.graph import shapes
from rendergraph.graph.camera import Camera, cube_views, orthographic, perspective
from rendergraph.graph.draws import Draw, DrawMany
from rendergraph.graph.graph import Graph
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.models import ModelPart, load_model
from rendergraph.graph.passes import ComputePass, FullscreenPass, Pass, RenderPass
from rendergraph.graph.pipeline import Blend, Pipeline, Stencil
from rendergraph.graph.resources import FrameBuffer, ImageInfo, View, previous
from rendergraph.graph.shader import Shader
from rendergraph.graph.texture import Sampler, Texture
from rendergraph.planner.plan import Plan, plan
from rendergraph.runtime.batch import render_batch
from rendergraph.runtime.device import Device, devices
from rendergraph.runtime.frame import Frame
from rendergraph.runtime.renderer import Renderer, Stats, render
from rendergraph.runtime.window import Tick, Window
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
