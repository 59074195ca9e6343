"""Which contents outlive a frame, and which of them an edit or a new size starts afresh. No GPU is involved."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace

from rendergraph.binding.bound import BoundGraph
from rendergraph.binding.buffers import BufferLayout
from rendergraph.binding.structures import BoundStructure
from rendergraph.core.checks import Array
from rendergraph.core.declarations import BufferDeclaration, ImageDeclaration
from rendergraph.core.specs import ResourceSpec
from rendergraph.engine.resources import DeviceResource
from rendergraph.planner.model import Request
from rendergraph.planner.recall import Recall
from rendergraph.planner.resolves import resolved_name
from rendergraph.planner.sizes import sized_resources

Declaration = ImageDeclaration | BufferDeclaration | BoundStructure


@dataclass(eq=False)
class Content:
    """One life of a retained resource, from its clear value or its data until it is started afresh."""

    spec: ResourceSpec
    declaration: Declaration
    layout: BufferLayout | None = None
    data: Array | None = None  # what a buffer starts with
    resource: DeviceResource | None = None  # made at its first use

    @property
    def form(self) -> Hashable:
        """While this stays the same, the content lives on."""
        return (
            self.declaration.identity,
            replace(self.spec, clear=(), optional_mips=0, concurrent=False),
            self.layout and self.layout.packing and self.layout.packing.places,
        )


@dataclass(frozen=True, eq=False)
class Holdings:
    specs: Mapping[str, ResourceSpec] = field(default_factory=dict)
    declarations: Mapping[str, Declaration] = field(default_factory=dict)
    layouts: Mapping[str, BufferLayout] = field(default_factory=dict)
    contents: Mapping[str, Content] = field(default_factory=dict)
    confined: frozenset[str] = frozenset()  # for `Request`: an image cannot be shared once it is made

    def declared_data(self, name: str) -> Array | None:
        declared = self.declarations[name]
        return declared.data if isinstance(declared, BufferDeclaration) else None


def holdings_for(
    graph: BoundGraph, request: Request, before: Holdings, read: Callable[[str], Array], recall: Recall | None = None
) -> Holdings:
    """What follows `before`. `read` gives a buffer of `before`, whose numbers move if its shaders' layout changes."""
    specs = dict(sized_resources(graph.outline, request.size, request.disabled, recall))
    declarations: dict[str, Declaration] = {**graph.images, **graph.buffers, **graph.structures}
    if (output := specs[graph.outline.output]).samples > 1:
        single = replace(output, name=resolved_name(output.name), samples=1, persistent=False, retained=True)
        specs[single.name], declarations[single.name] = single, declarations[output.name]

    hinted = () if request.one_queue else (each for each in graph.outline.passes if each.may_be_async)
    aside = {access.view.name for each in hinted for access in each.accesses}

    def content_of(name: str) -> Content:
        declared, old = declarations[name], before.contents.get(name)
        spec = replace(specs[name], concurrent=True) if name in aside and specs[name].has_layout else specs[name]
        if old and old.spec is spec and old.declaration is declared and old.layout is graph.layouts.get(name):
            return old
        new = Content(spec, declared, graph.layouts.get(name))
        if old and old.form == new.form and (old.resource or old.spec.concurrent == spec.concurrent):
            return old
        if isinstance(declared, BufferDeclaration):
            relaid = old and old.declaration is declared
            new.data = (read(name) if old.resource else old.data) if old and relaid else declared.data
        return new

    contents = {name: content_of(name) for name, spec in specs.items() if spec.retained}
    images = (content.spec for content in contents.values() if aside and content.spec.has_layout)
    confined = frozenset(spec.name for spec in images if not spec.concurrent)
    return Holdings(specs, declarations, graph.layouts, contents, confined)
