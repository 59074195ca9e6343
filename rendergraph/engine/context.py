"""What the renderers of one device share."""

from rendergraph.engine.assets import Assets
from rendergraph.engine.structures.meshes import MeshTrees
from rendergraph.vk import lavapipe
from rendergraph.vk.commands import EVERYTHING, Commands
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import Pipelines
from rendergraph.vk.uploads import Uploads


class DeviceContext:
    """The services of an open device."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        gpu.waiting_kinds = lavapipe.waiting_kinds(gpu)
        self.allocator = Allocator(gpu)
        self.uploads = Uploads(self.allocator)
        self.pipelines = Pipelines(gpu)
        self.assets = Assets(self.allocator, self.uploads, self.pipelines)
        self.mesh_trees = MeshTrees(self.allocator, self.uploads)
        commands = Commands(gpu, "wait for everything", shared=True)
        commands.barrier(EVERYTHING)
        self.full_barrier = commands.end()

    def finish(self) -> None:
        """Submit what is pending, and wait for everything that the user has not given up on."""
        if self.uploads.pending:
            self.uploads.submit([])
        self.gpu.settle()

    def tidy(self) -> None:
        """After a renderer has closed: free what it dropped, and store new pipelines."""
        self.uploads.trim()
        self.mesh_trees.trim()
        self.gpu.collect()
        if not self.gpu.unusable:
            self.pipelines.save()
