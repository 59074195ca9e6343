"""A scenario is a list of events: declarations, changes and frames. Its repr is Python, to paste into a test."""

from dataclasses import dataclass, fields, replace


class _Event:
    def __repr__(self):
        given = (field.name for field in fields(self) if getattr(self, field.name) != field.default)
        shown = (f"{name}={getattr(self, name)!r}".removeprefix("name=") for name in given)
        return f"{type(self).__name__}({', '.join(shown)})"


event = dataclass(frozen=True, repr=False)


@event
class Ref(_Event):
    name: str
    mip: int | None = None
    layer: int | None = None
    previous: bool = False
    stencil: bool = False
    clear: int | None = None
    resolve: "Ref | None" = None
    rect: tuple | None = None


@event
class Image(_Event):
    """Declaring a name again removes it first. A depth image is cleared to `clear % 9` eighths, and stencil `% 4`."""

    name: str
    format: str = "r32ui"
    clear: int = 0
    size: tuple | None = None
    scale: float = 1
    like: str | None = None
    samples: int = 1
    mips: int = 1
    layers: int = 1  # six make a cube
    persistent: bool = False
    slices: int | None = None

    @property
    def is_depth(self):
        return self.format.startswith("depth")


@event
class Buffer(_Event):
    """Those of the kind "small" hold only 0 to 3, and so are safe as indices and as indirect arguments."""

    name: str
    kind: str = "words"  # or "small" or "table"
    words: int = 16
    persistent: bool = False
    data: bool = False
    mips = layers = samples = 1
    clear = 0
    slices = None
    is_depth = False


@event
class Pass(_Event):
    """Each shader writes a hash of its `salt`, its place and all that it reads. See hash.glsl."""

    name: str
    kind: str = "fullscreen"  # or "points", "many", "empty", "compute", "copy", "mips" or "custom"
    targets: tuple = ()
    salt: int = 0
    reading: str = "none"  # how it reads `sources`: "one", "two", "samples", "cube", "depth", "load" or "volume"
    sources: tuple = ()
    words: Ref | None = None  # a storage buffer
    table: Ref | None = None  # a uniform buffer
    tally: Ref | None = None  # a buffer that the fragment shader writes
    reduce: str = "average"  # of "mips"; or "min", "max", or "shader" for mip.frag
    in_place: bool = False  # a compute shader reads its target too
    queue: str = "main"
    depth: Ref | None = None
    test: str = "off"  # or "write", "test", "mark" or "masked"
    scissor: tuple | None = None
    shifts: Ref | None = None  # a buffer that the vertex and geometry shaders read
    layered: bool = False
    multiview: bool = False
    vertices: Ref | None = None
    indices: Ref | None = None
    indirect: Ref | None = None
    count: Ref | None = None
    once: bool = False
    bypass: tuple = ()  # (output, input)
    picture: int = 0  # decides what its texture holds
    meshes: int = 0  # and its meshes

    @property
    def inputs(self):
        buffers = self.words, self.table, self.shifts, self.vertices, self.indices, self.indirect, self.count
        return [*self.sources, *filter(None, buffers)]

    @property
    def writes_depth(self):
        return self.depth is not None and (self.test in ("write", "mark") or self.depth.clear is not None)


@event
class Remove(_Event):
    name: str


@event
class Toggle(_Event):
    name: str


@event
class Group(_Event):
    """Gathers neighbouring passes and groups. With `times` it is a loop. `Toggle` and `Remove` take its name too."""

    name: str
    members: tuple = ()
    times: int | None = None
    swap: tuple = ()
    bypass: tuple = ()


@event
class Times(_Event):
    name: str
    times: int


@event
class Move(_Event):
    """Of a pass or a group, to before a pass."""

    name: str
    before: str


@event
class Salt(_Event):
    name: str
    salt: int


@event
class Update(_Event):
    """Updates a pass's texture, or else its meshes."""

    name: str
    assets: int
    texture: bool = True


@event
class Look(_Event):
    """It must change nothing."""

    at: str  # "plan", "timings", "report" or "read"
    ref: Ref | None = None


@event
class Interrupt(_Event):
    """Ctrl-C after so many of the library's lines, in the next frame, write or resize."""

    after: int


@event
class Resize(_Event):
    size: tuple


@event
class Write(_Event):
    ref: Ref
    salt: int


@event
class Render(_Event):
    read: tuple = ()


FIRST_SIZE = (8, 8)
OUTPUT = "screen"


class Declared:
    """What a scenario has declared so far. A cell, (name, mip, layer), is a buffer or a mip of a layer or volume."""

    def __init__(self):
        self.resources, self.passes, self.disabled = {}, {}, set()
        self.groups, self.parents = {}, {}

    def note(self, event):
        match event:
            case Image() | Buffer():
                self.resources[event.name] = event
            case Pass():
                self.passes[event.name] = event
            case Salt(name, salt):
                self.passes[name] = replace(self.passes[name], salt=salt)
            case Update(name, assets, texture):
                self.passes[name] = replace(self.passes[name], **{"picture" if texture else "meshes": assets})
            case Remove(name):
                going = {name, *(each for each in (*self.passes, *self.groups) if name in self.around(each))}
                for each in going:
                    del (self.groups if each in self.groups else self.passes)[each]
                self.disabled -= going
                self.parents = {each: parent for each, parent in self.parents.items() if each not in going}
            case Group(name, members):
                self.groups[name], self.parents[name] = event, self.parents.get(members[0])
                self.parents |= dict.fromkeys(members, name)
            case Times(name, times):
                self.groups[name] = replace(self.groups[name], times=times)
            case Move(name, before):
                self.passes, self.parents[name] = self.moved(name, before), self.parents.get(before)
            case Toggle(name):
                self.disabled ^= {(self.passes | self.groups)[name].name}

    def around(self, name):
        """The groups that a pass or group is in, outermost first."""
        parent = self.parents.get(name)
        return (*self.around(parent), parent) if parent else ()

    def inside(self, name):
        """The passes of a group, or the pass itself."""
        return [each for each in self.passes.values() if name in (each.name, *self.around(each.name))]

    def is_off(self, name):
        return any(
            each in self.disabled or getattr(self.groups.get(each), "times", 1) == 0
            for each in (*self.around(name), name)
        )

    def is_looped(self, name):
        return any(self.groups[each].times is not None for each in self.around(name))

    def moved(self, name, before):
        going = self.inside(name)
        order = [each for each in self.passes.values() if each not in going]
        at = order.index(self.passes[before])
        return {each.name: each for each in (*order[:at], *going, *order[at:])}

    def swapped(self):
        return {name for group in self.groups.values() for name in group.swap}

    def is_sound(self):
        """Whether the graph can be planned."""
        for group in self.groups.values():
            passes = self.inside(group.name)
            if not passes or (group.times is not None and any(each.once for each in passes)):
                return False
            earlier = self.written(list(self.passes.values())[: list(self.passes).index(passes[0].name)])
            writes = {cell[0] for each in passes for cell in self.writes(each)}
            if group.bypass and (earlier is None or group.bypass[0] not in writes):
                return False
            if group.bypass and not self.can_read(self.cells(Ref(group.bypass[1]), True), earlier):
                return False
        return self.written() is not None

    def levels(self, ref, all_mips=False):
        """The cells of each mip."""
        resource = self.resources[ref.name]
        mips = range(resource.mips) if all_mips and ref.mip is None and not self.is_box(ref) else [ref.mip or 0]
        layers = range(resource.layers) if ref.layer is None or resource.slices else [ref.layer]
        return [[(ref.name, mip, layer) for layer in layers] for mip in mips]

    def is_box(self, ref):
        """Whether it picks texels within its cells."""
        return bool(ref.rect or (self.resources[ref.name].slices and ref.layer is not None))

    def planes(self, ref):
        """The layers or slices that it picks in its first mip."""
        resource = self.resources[ref.name]
        count = max(1, resource.slices >> (ref.mip or 0)) if resource.slices else resource.layers
        return range(count) if ref.layer is None else [ref.layer]

    def cells(self, ref, all_mips=False):
        return [cell for level in self.levels(ref, all_mips) for cell in level]

    def reads(self, each, *, previous=False):
        refs = [ref for ref in each.inputs if ref.previous == previous]
        cells = {cell for ref in refs for cell in self.cells(ref, each.reading != "load")}
        return cells | set(self.cells(each.targets[0])) if each.kind == "mips" and not previous else cells

    def writes(self, each):
        refs = [*each.targets, *filter(None, [each.tally, each.writes_depth and each.depth])]
        refs += [ref.resolve for ref in (*each.targets, each.depth) if ref and ref.resolve]
        cells = {cell for ref in refs for cell in self.cells(ref, each.kind in ("copy", "mips", "custom"))}
        return {cell for cell in cells if cell[1] or each.kind != "mips"}

    def written(self, passes=None):
        """What passes write or have as their depth target. None if one reads what no earlier one writes."""
        written = set()
        for each in self.passes.values() if passes is None else passes:
            bypassed = self.cells(Ref(each.bypass[1]), True) if each.bypass else []
            if not self.can_read({*self.reads(each), *bypassed}, written):
                return None
            written |= self.writes(each) | set(self.cells(each.depth) if each.depth else ())
        return written

    def can_read(self, cells, written):
        return all(cell in written or self.resources[cell[0]].persistent for cell in cells)

    def kept(self):
        """The resources that have a content between frames."""
        names = {name for name, resource in self.resources.items() if resource.persistent}
        for each in self.passes.values():
            names |= {ref.name for ref in each.inputs if ref.previous}
            names |= {cell[0] for cell in self.writes(each)} if each.once else set()
        return names | {OUTPUT} if self.resources[OUTPUT].samples == 1 else names
