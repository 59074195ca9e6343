"""Makes valid scenarios from all of the graph's features."""

from dataclasses import replace
from random import Random

from planner.scenario import (
    FIRST_SIZE,
    OUTPUT,
    Buffer,
    Declared,
    Group,
    Image,
    Interrupt,
    Look,
    Move,
    Pass,
    Ref,
    Remove,
    Render,
    Resize,
    Salt,
    Times,
    Toggle,
    Update,
    Write,
)

SIZES = [(8, 8), (16, 8), (8, 4), (7, 5), (4, 12)]
_FIXED_SIZES = [(4, 4), (8, 2), (3, 5)]  # each fits a buffer of 16 words
_KINDS = ["fullscreen"] * 5 + ["points"] * 3 + ["compute"] * 4 + ["copy", "mips"] * 2 + ["many", "empty", "custom"]
_KINDS += ["crop"] * 2


def scenario(seed, passes, frames):
    return _Generator(seed, _KINDS).events(passes, frames)


def with_more_compute(seed, passes, frames):
    return _Generator(seed, _KINDS + ["compute"] * 16).events(passes, frames)


def about_time(seed, passes, frames):
    """Few passes, most of which run once or keep their results, and edits that aim at those."""
    return _Lingering(seed, ["fullscreen", "fullscreen", "compute", "points", "many"]).events(
        2 + passes % 3, frames + 4
    )


class _Generator(Declared):
    def __init__(self, seed, kinds):
        super().__init__()
        self._kinds = kinds
        self._random, self._events, self._written, self._busy = Random(seed), [], set(), set()
        self._pick, self._size = self._random.choice, FIRST_SIZE
        # Each scenario leans its own way, so that rare features also meet each other.
        self._odds = {
            feature: self._pick([0, 0.1, 0.4]) for feature in ("once", "previous", "persistent", "msaa", "volume")
        }
        self._reuse = self._pick([0.15, 0.4, 0.8])

    def events(self, passes, frames):
        self._emit(self._image(OUTPUT, samples=4 if self._chance(0.05) else 1))
        for _ in range(passes - 1):
            self._add_pass(self._pick(self._kinds))
        self._add_pass("last")
        for _ in range(self._pick([0, 0, 1, 2, 3])):
            self._gather()
        read = self._read()
        for frame in range(frames):
            for _ in range(self._pick([0, 0, 1, 1, 2, 3]) if frame or self._chance(0.3) else 0):
                self._disturb()
                self._change_groups() if self._chance(0.3) else self._change()
            self._disturb()
            if self._chance(0.25) or not all(self._is_readable(ref) for ref in read):
                read = self._read()
            self._emit(Render(read))
            self._size = next((each.size for each in reversed(self._events) if isinstance(each, Resize)), FIRST_SIZE)
        return self._events

    def _chance(self, odds):
        return self._random.random() < self._odds.get(odds, odds)

    def _number(self):
        return self._random.randrange(1, 1000)

    def _emit(self, event):
        self._events.append(event)
        self.note(event)
        if isinstance(event, Pass | Remove | Move):
            self._written = self.written()
        return event

    def _is_readable(self, ref, all_mips=False):
        return self.can_read(self.cells(ref, all_mips), self._written)

    # Resources

    def _image(self, name=None, **given):
        chosen = {"format": self._pick(["r32ui", "r32ui", "r16ui"]), "clear": self._number()}
        chosen["persistent"] = self._chance("persistent")
        return Image(name or f"i{len(self.resources)}", **chosen | given)

    def _any_image(self):
        shape = self._pick([{}, {}, {}, {"scale": 0.5}, {"size": self._pick(_FIXED_SIZES)}])
        if self._chance("msaa"):
            return self._image(**shape, samples=4, layers=self._pick([1, 1, 1, 1, 2]))
        mips = self._pick([1, 1, 1, 2, 2 if "scale" in shape else 3])
        if self._chance(0.08):
            return self._image(size=(4, 4), layers=6, mips=min(mips, 2))
        return self._image(**shape, mips=mips, layers=self._pick([1, 1, 1, 1, 2, 3]))

    def _any_volume(self):
        shape = self._pick([{}, {"scale": 0.5}, {"size": self._pick(_FIXED_SIZES)}])
        return self._image(**shape, slices=self._pick([1, 3, 3, 5]), mips=self._pick([1, 1, 2]))

    def _any_buffer(self, kind=None):
        kind, persistent = kind or self._pick(["words", "words", "small", "small", "table"]), self._chance("persistent")
        data = persistent and kind != "table" and self._chance(0.5)
        return Buffer(f"b{len(self.resources)}", kind, self._pick([16, 16, 80]), persistent, data)

    def _shape(self, image):
        return self._shape(self.resources[image.like]) if image.like else (image.size, image.scale)

    def _part(self, resource):
        mip = self._random.randrange(resource.mips) if resource.mips > 1 and self._chance(0.5) else None
        planes = self.planes(Ref(resource.name, mip))
        layer = self._pick(planes) if (len(planes) > 1 or resource.slices) and self._chance(0.5) else None
        return Ref(resource.name, mip, layer)

    def _cropped(self, ref, odds):
        """With a rectangle that fits at every size of the renderer."""
        image = self.resources[ref.name]
        if isinstance(image, Buffer) or not self._chance(odds):
            return ref
        size, scale = self._shape(image)
        sides = [max(1, int(side * scale) >> (ref.mip or 0)) for side in size or map(min, *SIZES)]
        (x, right), (y, bottom) = (sorted(self._random.sample(range(side + 1), 2)) for side in sides)
        return replace(ref, rect=(x, y, right - x, bottom - y))

    def _target(self, fits, make):
        """A resource for the pass to write: one that fits and that the pass does not yet write, or a new one."""
        known = [each for name, each in self.resources.items() if name not in self._busy and fits(each)]
        resource = self._pick(known) if known and self._chance(self._reuse) else self._emit(make())
        self._busy.add(resource.name)
        return resource

    def _source(self, fits, *, avoid=(), all_mips=True, whole=False, can_be_previous=True):
        """Something to read, mostly of late making, so that few passes are culled. None if there is nothing."""
        known = [each for each in self.resources.values() if fits(each)]
        for _ in range(8 if known else 0):
            resource = known[-1 - int(self._random.expovariate(0.5)) % len(known)]
            ref = Ref(resource.name) if whole else self._part(resource)
            if can_be_previous and self._chance("previous"):
                return replace(ref, previous=True)
            if self._is_readable(ref, all_mips) and set(avoid).isdisjoint(self.cells(ref, all_mips)):
                return ref
        return None

    def _buffer(self, kind, odds, avoid, **options):
        def fits(each):
            return isinstance(each, Buffer) and kind in (None, each.kind)

        return self._source(fits, avoid=avoid, **options) if self._chance(odds) else None

    def _partner(self, ref, **wanted):
        """A target of the same size and layers as `ref`."""
        image = self.resources[ref.name]
        wanted = {"samples": image.samples, "layers": len(self.planes(ref)), "slices": None} | wanted

        def fits(each):
            alike = isinstance(each, Image) and self._shape(each) == self._shape(image) and each.mips > (ref.mip or 0)
            return alike and all(getattr(each, key) == value for key, value in wanted.items())

        partner = self._target(fits, lambda: self._image(like=image.name, mips=(ref.mip or 0) + 1, **wanted))
        return Ref(partner.name, ref.mip)

    # Passes

    def _add_pass(self, kind):
        self._busy = set()
        maker = {"compute": self._compute, "copy": self._copy, "mips": self._mips, "custom": self._custom}
        maker["crop"] = self._crop
        blank = Pass(f"p{len(self._events)}", kind, salt=self._number(), once=kind != "last" and self._chance("once"))
        each = maker.get(kind, self._drawing)(blank) or self._drawing(replace(blank, kind="fullscreen"))
        output = self.resources[self._pick(sorted(self.writes(each)) or [(OUTPUT,)])[0]]
        if self.writes(each) and self._chance(0.4):
            source = self._source(lambda other: self._can_stand_in(other, output), whole=True, can_be_previous=False)
            each = replace(each, bypass=(output.name, source.name)) if source else each
        self._emit(each)

    def _can_stand_in(self, one, other):
        if isinstance(one, Buffer) or isinstance(other, Buffer):
            return type(one) is type(other) and (one.kind, one.words) == (other.kind, other.words)
        converts = not (one.is_depth or other.is_depth) and one.samples == 1
        shapes = {(self._shape(each), each.mips, each.layers, each.samples, each.slices) for each in (one, other)}
        return len(shapes) == 1 and (one.format == other.format or converts)

    def _with_options(self, ref):
        image = self.resources[ref.name]
        if image.samples > 1 and image.layers < 6 and self._chance(0.35):
            into_a_layer = len(self.cells(ref)) == 1 and self._chance(0.15)
            partner = self._partner(ref, samples=1, format=image.format, **{"layers": 2} if into_a_layer else {})
            ref = replace(ref, resolve=replace(partner, layer=self._pick([0, 1])) if into_a_layer else partner)
        return replace(ref, clear=self._number()) if self._chance(0.12) else ref

    def _drawing(self, each):
        if each.kind == "last":
            self._busy.add(OUTPUT)
            each = replace(each, kind="fullscreen", targets=(Ref(OUTPUT),))
            return self._with_inputs(each, ["two"])
        kind = (_is_volume, self._any_volume) if self._chance("volume") else (_is_color, self._any_image)
        targets = [self._part(self._target(*kind))]
        if self._chance(0.25):
            targets.append(self._partner(targets[0], format=self._pick(["r32ui", "r16ui"])))
        if self._chance(0.35):
            format = self._pick(["depth", "depth_stencil", "depth_stencil"])
            tests = ["write", "write", "test", "off"] + ["mark", "mark", "masked"] * (format == "depth_stencil")
            depth = self._with_options(self._partner(targets[0], format=format))
            each = replace(each, depth=depth, test="off" if each.kind == "empty" else self._pick(tests))
            targets = [] if self._chance(0.15) else targets
        each = replace(each, targets=tuple(map(self._with_options, targets)))
        if each.kind == "empty":
            return each
        if each.kind != "many" and self._chance(0.25):
            each = replace(each, scissor=self._pick([(0, 0, 2, 3), (1, 0, 9, 2)]))
        if tallies := self._chance(0.12):
            each = replace(each, tally=Ref(self._target(_is_buffer, self._any_buffer).name))
        if each.kind == "fullscreen":
            readings = ["one", "one", "two", "two", "samples", "cube", "depth", "depth", "load", "volume", "volume"]
            return self._with_inputs(each, [] if tallies else readings)
        return self._with_geometry(self._with_inputs(each, [] if tallies else ["one", "none"]))

    def _with_geometry(self, each):
        avoid = self.writes(each)
        several = len(self.planes(each.depth or each.targets[0])) > 1
        multiview = self._chance(0.5 if several else 0.1)
        layered = several and not multiview and self._chance(0.8)
        each = replace(each, shifts=self._buffer(None, 0.4, avoid), layered=layered, multiview=multiview)
        if each.kind == "many":
            return each
        indirect = self._buffer("small", 0.6, avoid, can_be_previous=False)
        return replace(
            each,
            vertices=self._buffer("words", 0.6, avoid, can_be_previous=False),
            indices=self._buffer("small", 0.5, avoid, can_be_previous=False),
            indirect=indirect,
            count=indirect and self._buffer("small", 0.5, avoid, can_be_previous=False),
        )

    def _with_inputs(self, each, readings):
        avoid = self.writes(each)
        each = replace(each, words=self._buffer(None, 0.35, avoid), table=self._buffer("table", 0.4, avoid))
        for reading in self._random.sample(readings, min(3, len(readings))):
            if reading == "depth" and each.test == "mark" and each.depth.clear is None:  # it writes only the stencil
                own = Ref(each.depth.name, each.depth.mip or 0, each.depth.layer)
                if self._is_readable(own):
                    return replace(each, reading=reading, sources=(own,))
            if reading == "none":
                break
            options = {"avoid": avoid, "all_mips": reading != "load", "whole": reading == "cube"}
            sources = [self._source(_READABLE[reading], **options) for _ in range(1 + (reading == "two"))]
            if all(sources):
                stencil = [reading != "depth" and self.resources[ref.name].is_depth for ref in sources]
                sources = tuple(replace(ref, stencil=it) for ref, it in zip(sources, stencil, strict=True))
                if reading == "volume" and self.is_box(sources[0]):  # shaders see every slice
                    sources = (replace(sources[0], mip=sources[0].mip or 0, layer=None),)
                return replace(each, reading=reading, sources=sources)
        return each

    def _compute(self, each):
        if self._chance(0.55):
            target, clear = Ref(self._target(_is_buffer, self._any_buffer).name), 0
            readings = ["one", "none"]
        elif self._chance("volume"):
            target = replace(self._part(self._target(_is_volume, self._any_volume)), layer=None)
            clear, readings = self._number(), ["one", "volume"]
        else:
            image = self._target(_READABLE["load"], lambda: replace(self._any_image(), samples=1))
            target, clear, readings = self._part(image), self._number(), ["one", "one", "load"]
        each = replace(each, targets=(replace(target, clear=clear) if self._chance(0.1) else target,))
        each = replace(self._with_inputs(each, readings), queue="async" if each.salt % 3 else "main")
        indirect = self._buffer("small", 0.3, self.writes(each), can_be_previous=False)
        return replace(each, indirect=indirect, in_place=each.reading == "one" and self._chance(0.5))

    def _copy(self, each):
        if not (source := self._source(lambda other: not other.slices)):
            return None
        resource = self.resources[source.name]
        self._busy.add(source.name)
        if isinstance(resource, Buffer):
            if resource.kind == "words" and self._chance(0.4):
                target = self._target(_fits_a_buffer, lambda: self._image(format="r32ui", size=(4, 4)))
            else:
                target = self._target(
                    lambda other: _is_buffer(other) and other.kind == resource.kind and other.words >= resource.words,
                    lambda: replace(self._any_buffer(resource.kind), words=self._pick([resource.words, 80])),
                )
            return replace(each, sources=(source,), targets=(Ref(target.name),))
        if _fits_a_buffer(resource) and self._chance(0.7):
            buffer = self._target(_holds_words, lambda: self._any_buffer("words"))
            target = Ref(buffer.name)
        elif resource.is_depth or (resource.samples > 1 and self._chance(0.3)):
            source = replace(source, mip=source.mip or 0)
            target = self._partner(source, format=resource.format, samples=self._pick([1, resource.samples]))
        else:
            layers = len(self.cells(source))
            image = self._target(
                lambda other: _READABLE["load"](other) and layers in (1, other.layers),
                lambda: replace(
                    self._any_image(), samples=1, layers=layers, **{"size": (4, 4), "scale": 1} if layers == 6 else {}
                ),
            )
            layer = self._random.randrange(image.layers) if layers < image.layers else None
            target = replace(self._part(image), layer=layer)
        return replace(each, sources=(source,), targets=(target,))

    def _crop(self, each):
        """A copy between rectangles, volumes, slices and layers."""
        if not (source := self._source(lambda other: _is_color(other) or _is_volume(other))):
            return None
        self._busy.add(source.name)
        image, each, count = self.resources[source.name], replace(each, kind="copy"), len(self.planes(source))
        if count > 1 and not source.mip and self._chance(0.4):  # all of its slices to as many layers, or the reverse
            stack = self._image(like=image.name, format=image.format, **{"layers" if image.slices else "slices": count})
            return replace(each, sources=(source,), targets=(Ref(self._emit(stack).name),))
        if self._chance(0.5 if image.slices else "volume"):
            other = self._target(_is_volume, self._any_volume)
        else:
            other = self._target(_READABLE["load"], lambda: replace(self._any_image(), samples=1))
        ends = [source, self._part(other)]
        are_volumes = image.slices and other.slices and all(ref.layer is None for ref in ends)
        if not are_volumes and (image.slices or other.slices or count != len(self.planes(ends[1]))):
            ends = [replace(ref, layer=self._pick(self.planes(ref))) for ref in ends]
        source, target = self._cropped(ends[0], 0.7), ends[1]
        if source.rect:  # scaling an odd side never samples on an edge, where the result would be unknown
            x, y, *sides = source.rect
            source, target = replace(source, rect=(x, y, *(side - 1 | 1 for side in sides))), self._cropped(target, 0.8)
        return replace(each, sources=(source,), targets=(target,))

    def _mips(self, each):
        ref = self._source(lambda other: other.mips > 1, all_mips=False, can_be_previous=False)
        if not ref or ref.mip:
            return None
        image = self.resources[ref.name]
        reduce = self._pick(["average", "min", "max"] + ["shader"] * _is_color(image))
        ref = replace(ref, layer=None) if image.slices else ref
        return replace(each, targets=(replace(ref, mip=None, stencil=False),), reduce=reduce)

    def _custom(self, each):
        if source := self._source(lambda other: _holds_words(other) or _fits_a_buffer(other)):
            self._busy.add(source.name)
            target = Ref(self._target(_holds_words, lambda: self._any_buffer("words")).name)
            return replace(each, sources=(source,), targets=(target,))
        return replace(each, targets=(self._part(self._target(_is_color, self._any_image)),))

    # Groups

    def _try(self, event):
        trial = Declared()
        for each in (*self._events, event):
            trial.note(each)
        if trial.is_sound() and (OUTPUT, 0, 0) in trial.written():
            self._emit(event)

    def _gather(self):
        """Neighbours become a group or a loop, which mostly swaps something that they write."""
        parent = self.parents.get(self._pick(list(self.passes)))
        depth = len(self.around(parent)) + 1 if parent else 0
        paths = [(*self.around(name), name) for name in self.passes]
        siblings = list(dict.fromkeys(path[depth] for path in paths if not parent or parent in path))
        first = self._random.randrange(len(siblings))
        members = tuple(siblings[first : first + self._pick([1, 2, 3, 5])])
        passes = [each for name in members for each in self.inside(name)]
        group = Group(f"g{len(self._events)}", members, self._pick([None, 1, 2, 3, 4]))
        written = sorted({cell[0] for each in passes for cell in self.writes(each)})
        if written and group.times and self._chance(0.7):
            one = self.resources[self._pick(written)]
            known = [each for each in self.resources.values() if each is not one and self._can_swap(one, each)]
            made = replace(
                one, name=f"s{len(self.resources)}", persistent=self._chance(0.3) or getattr(one, "data", False)
            )
            other = self._pick(known) if known and self._chance(0.8) else self._emit(made)
            group = replace(group, swap=tuple(self._random.sample([one.name, other.name], 2)))
        if written and self._chance(0.4):
            output = self.resources[self._pick(written)]
            sources = [name for name, each in self.resources.items() if self._can_stand_in(each, output)]
            group = replace(group, bypass=(output.name, self._pick(sources)))
        self._try(group)

    def _can_swap(self, one, other):
        return self._can_stand_in(one, other) and getattr(one, "format", "") == getattr(other, "format", "")

    def _change_groups(self):
        name = self._pick(list(self.groups or self.passes))
        match self._pick(["gather", "toggle", "times", "times", "move", "move", "remove"]):
            case "gather":
                self._gather()
            case "toggle":
                self._emit(Toggle(name))
            case "times" if getattr(self.groups.get(name), "times", None) is not None:
                self._emit(Times(name, self._random.randrange(5)))
            case "move":
                name, before = self._pick([name, self._pick(list(self.passes))]), self._pick(list(self.passes))
                if self.passes[before] not in self.inside(name):
                    self._try(Move(name, before))
            case "remove":
                self._try(Remove(name))

    # Between frames

    def _read(self):
        refs = [self._part(self._pick(list(self.resources.values()))) for _ in range(self._pick([0, 1, 2, 4]))]
        refs = [self._cropped(ref, 0.25) for ref in refs if self._is_readable(ref)]
        for at, ref in enumerate(refs):
            resource = self.resources[ref.name]
            stencil = getattr(resource, "format", "") == "depth_stencil" and self._chance(0.5)
            refs[at] = replace(ref, stencil=stencil, previous=resource.persistent and self._chance(0.2))
        return tuple(dict.fromkeys([Ref(OUTPUT), *refs]))

    def _disturb(self):
        if self._chance(0.4):
            at = self._pick(["plan"] * 4 + ["read"] * 4 + ["timings", "report"])
            self._emit(Look(at, self._part(self._pick(list(self.resources.values()))) if at == "read" else None))
        if self._chance(0.15):
            self._emit(Interrupt(int(2 ** self._random.uniform(2, 13))))

    def _change(self):
        name, resource = self._pick(list(self.passes)), self._pick(list(self.resources.values()))
        match self._pick(
            ["toggle"] * 4 + ["salt", "update"] * 2 + ["resize", "write", "write", "add", "remove", "declare"]
        ):
            case "toggle":
                self._emit(Toggle(self._pick(sorted(self.disabled)) if self.disabled and self._chance(0.4) else name))
            case "salt" if self.passes[name].kind in ("fullscreen", "points", "many", "compute"):
                self._emit(Salt(name, self._number()))
            case "update" if self.passes[name].kind in ("fullscreen", "points", "many", "compute"):
                has_meshes = self.passes[name].kind in ("points", "many")
                self._emit(Update(name, self._number(), texture=not has_meshes or self._chance(0.5)))
            case "resize":
                self._emit(Resize(self._pick(SIZES)))
                if self._chance(0.3):  # and back, before any frame
                    self._disturb()
                    self._emit(Resize(self._size))
            case "write" if kept := sorted(self.kept() - {OUTPUT}):
                resource = self.resources[self._pick(kept)]
                if resource.samples == 1 and not resource.is_depth:
                    self._emit(Write(self._cropped(self._part(resource), 0.4), self._number()))
            case "add":
                self._add_pass(self._pick([*_KINDS, "last", "last"]))
            case "remove":
                self._try(Remove(name))
            case "declare":
                self._emit(replace(resource))


class _Lingering(_Generator):
    def __init__(self, seed, kinds):
        super().__init__(seed, kinds)
        self._odds = {"once": 0.7, "persistent": 0.5, "previous": 0, "msaa": 0, "volume": 0}
        self._reuse = 0.3

    def _gather(self):
        pass

    def _change_groups(self):
        self._change()

    def _change(self):
        each = self._pick(list(self.passes.values()))
        match self._pick(["update", "write", "excursion", "any"]):
            case "update" if each.kind in self._kinds:
                texture = each.kind not in ("points", "many") or self._chance(0.5)
                self._emit(Update(each.name, 2 * self._number(), texture=texture))  # of the same size
            case "write":
                name = self._emit(Buffer(f"b{len(self.resources)}", persistent=True)).name
                self._emit(Write(Ref(name), self._number()))
            case "excursion":
                self._emit(Resize(self._pick(SIZES)))
                self._emit(Look("read", Ref(self._emit(self._image(persistent=True)).name)))
                self._emit(Resize(self._size))
            case _:
                super()._change()


def _is_buffer(each):
    return isinstance(each, Buffer)


def _holds_words(each):
    return _is_buffer(each) and each.kind == "words"


def _is_color(each):
    return isinstance(each, Image) and not (each.is_depth or each.slices)


def _is_volume(each):
    return bool(each.slices)


def _fits_a_buffer(each):
    plain = _is_color(each) and (each.format, each.mips, each.layers, each.samples) == ("r32ui", 1, 1, 1)
    return plain and each.size is not None


def _holds_integers(each):
    return isinstance(each, Image) and each.format != "depth" and not each.slices


_READABLE = {
    "one": _holds_integers,
    "two": _holds_integers,
    "samples": lambda each: _is_color(each) and each.samples > 1,
    "cube": lambda each: _is_color(each) and each.layers == 6,
    "volume": _is_volume,
    "depth": lambda each: each.is_depth,
    "load": lambda each: _is_color(each) and each.samples == 1,
}
