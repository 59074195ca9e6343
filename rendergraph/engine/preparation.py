"""All that comes before a frame: bind the graph, find what it holds, pick a plan, lay out the values.

Preparing derives results and remembers them, but changes nothing that a later frame could show. Only a submission or a
`write` does, in one step. So looking has no side effects, and an exception leaves no trace.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

from rendergraph.binding.binder import Binder
from rendergraph.binding.bound import BoundGraph
from rendergraph.core.checks import Array, Size
from rendergraph.core.errors import BindingError, GraphError, closed_error
from rendergraph.core.memo import Latest
from rendergraph.core.views import View, uncropped
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.holdings import Holdings, holdings_for
from rendergraph.engine.live_view import LiveView
from rendergraph.engine.once import Fingerprints, OncePasses, OnceReview
from rendergraph.engine.recording.replay import Replay, Replays
from rendergraph.engine.shares import check_shares
from rendergraph.engine.slots import Slots
from rendergraph.engine.storage import Storage
from rendergraph.engine.structures.review import StructureReview, built_structures
from rendergraph.engine.values.buffers import ValueBuffers
from rendergraph.engine.writes import Writes
from rendergraph.graph.assets import UPDATES, Asset, version_of
from rendergraph.graph.display import Sight
from rendergraph.graph.graph import Graph
from rendergraph.planner.model import Request
from rendergraph.planner.recall import Recall
from rendergraph.vk.rendering import resolves_integers


@dataclass(frozen=True, slots=True)
class Prepared:
    """The next frame. It stands for as long as each of the first five is the engine's own, by identity."""

    stamp: object
    updates: object
    programs: object
    asked: Request
    ran_with: Fingerprints
    graph: BoundGraph
    holdings: Holdings
    once: OnceReview
    replay: Replay
    structures: StructureReview | None
    shared_frames: list[int]  # of the other renderers whose images it reads


class Preparer(ABC):
    """The half of an `Engine` that submits no frame."""

    def __init__(self, graph: Graph, context: DeviceContext, size: Size, slots: int, alias: bool) -> None:
        self.context, self.gpu = context, context.gpu
        self.binder = Binder(graph)
        self.graph = self.binder.graph
        self.slots = Slots(self.gpu, slots)
        self.storage = Storage(context)
        self.dirty = self.graph.watchers.subscribe()
        self.value_buffers = ValueBuffers(context.allocator, self.slots, context.uploads, self.dirty)
        self._recall = Recall()
        self.replays = Replays(context, self.storage, self.value_buffers, slots, self._recall)
        self.request = Request(  # as the user asked
            size, alias=alias, one_queue=self.gpu.compute is None, resolves_integers=resolves_integers(self.gpu)
        )
        self._read_views: frozenset[View] = frozenset()  # with their rectangles, which no plan depends on
        self._sight: Sight | None = None
        self.is_closing = False  # its renderer was closed, perhaps by a function of the user's in this very frame

        # What frames and writes have left behind.
        self.holdings = Holdings()
        self.writes = Writes(self.storage, context.uploads)
        self._ran_with: Fingerprints = {}

        # What is remembered only to save time.
        self._prepared: Prepared | None = None
        self._next_holdings = Latest[Holdings]()
        self._once = OncePasses()
        self._live_view = LiveView(self.graph, self.dirty)
        self._updates_seen: object = None
        self._uploaded: WeakKeyDictionary[Asset, int] = WeakKeyDictionary()

    @abstractmethod
    def _read(self, view: View, holdings: Holdings) -> Array:
        """A retained resource as it is now, in a submission of its own."""

    def resize(self, size: Size) -> None:
        if size != self.request.size:
            self.request = replace(self.request, size=size)

    def ask_for(self, read: frozenset[View]) -> None:
        """Change what each frame brings back."""
        whole = frozenset(map(uncropped, read))
        if whole != self.request.read:
            self.request = replace(self.request, read=whole)
        self._read_views = read

    def show(self, sight: Sight | None) -> None:
        """Change what a window gets."""
        if sight != self._sight:
            self._prepared = None
            self._sight = sight

    def prepare(self) -> Prepared:
        if self.graph.followers:
            self.graph.announce_frame(self.request.size)
            if self.is_closing:
                raise closed_error()
        known = self._prepared
        if (
            known is None
            or known.stamp is not self.graph.stamp
            or known.updates is not UPDATES.stamp
            or known.asked is not self.request
            or known.ran_with is not self._ran_with
            or known.programs is not self.binder.programs
            or (known.once.watched and known.once.is_touched(self.dirty))
            or (known.once.tables and known.once.has_edited_table())
            or (known.structures and not known.structures.stands())
            or (known.shared_frames and known.once.fingerprints and known.shared_frames != _frames_of(known.graph))
        ):
            self._prepared = None
            try:
                known = self._prepared = self._prepare_anew()
            except (GraphError, BindingError) as error:
                self.graph.explain(error)
                raise
        return known

    def _prepare_anew(self) -> Prepared:
        inputs = self.graph.stamp, UPDATES.stamp, self.binder.programs, self.request, self._ran_with
        graph, request, holdings = self._follow_graph()
        try:
            once = self._once.review(graph, holdings, request, self.writes.names(holdings), self._ran_with)
            request = replace(request, up_to_date=once.up_to_date, built=built_structures(graph.structures, holdings))
            planned = self.replays.schedule(graph, request, holdings)
        except GraphError:
            graph.refuse_missing(request.disabled)  # the likelier cause
            raise
        graph.refuse_missing(request.disabled, planned.culled)
        if graph.shared:
            check_shares(map(graph.passes.__getitem__, planned.passes), self.storage)
        replay = self.replays.get(graph, request, holdings, planned)
        self.value_buffers.lay_out(graph, holdings.specs, self.graph.turns)
        self._upload_updates(graph)
        structures = None
        if graph.structures:
            structures = StructureReview(self.context, graph.structures, replay.physical, request.built, once.inputs)
        return Prepared(*inputs, graph, holdings, once, replay, structures, _frames_of(graph))

    def _follow_graph(self) -> tuple[BoundGraph, Request, Holdings]:
        """The graph as it is now. Its bindings may still be incomplete."""
        graph, request = self.binder.bound(), replace(self.request, disabled=self.graph.disabled)
        if self._sight:
            graph, request = self._live_view.added_to(graph, request, self._sight)
        identities = [each.identity for each in graph.images.values()]
        identities += [each.identity for each in graph.structures.values()]
        inputs = graph.outline, identities, graph.buffers, graph.layouts, request.size, request.disabled
        before = self.holdings
        make = partial(holdings_for, graph, request, before, lambda name: self._read(View(name), before), self._recall)
        holdings = self._next_holdings.get(inputs, make)
        return graph, replace(request, confined=holdings.confined), holdings

    def _upload_updates(self, graph: BoundGraph) -> None:
        """An asset that joins the graph is brought up to date as it is recorded, so only an update calls for this."""
        if (stamp := UPDATES.stamp) is not self._updates_seen:
            changed = filter(version_of, graph.assets)
            if due := {asset: version_of(asset) for asset in changed if version_of(asset) != self._uploaded.get(asset)}:
                self.context.assets.refresh(due.keys(), graph)
                self._uploaded.update(due)
            self._updates_seen = stamp

    def write(self, view: View, array: object, offset: int) -> None:
        known = self._prepared
        if (
            known
            and known.stamp is self.graph.stamp
            and known.asked is self.request
            and known.programs is self.binder.programs
        ):
            graph, holdings = known.graph, known.holdings
        else:
            graph, _, holdings = self._follow_graph()
        key, write = self.writes.captured(view, array, offset, holdings, graph.outline)
        if known and write.name in known.once.inputs:
            self._prepared = None
        self.holdings, self.writes.pending[key] = holdings, write


def _frames_of(graph: BoundGraph) -> list[int]:
    return list(map(version_of, graph.shared))
