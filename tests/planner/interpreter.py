"""Runs a scenario in numpy by the documented rules: every pass in order, with no plan, no culling and no aliasing.

Four things have no one right answer, and are tracked as unknown: a scaled copy that samples on the edge between two
texels, where the edge is not exact in binary; the mean of depths that differ; the history of an image in a frame when
nothing needed it; and what a `once` pass leaves when something near it was edited, but all that it uses is the same.
"""

from collections import Counter
from dataclasses import replace
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from planner.once_rule import OnceRule
from planner.scenario import FIRST_SIZE, OUTPUT, Buffer, Declared, Group, Image, Move, Pass, Ref, Resize, Write

UNKNOWN = "unknown"
PRIME = 65521
BIAS = 7
NUMBERS = np.arange(16, dtype="u4") * 997 % 251  # stands in for each buffer that a pass leaves out


class Content(NamedTuple):
    values: np.ndarray  # (planes, height, width): colour, words or slices, or depth in eighths and stencil
    origins: frozenset = frozenset()  # the cells of history that it depends on, and UNKNOWN


def mixed(hash, value):
    return (hash * 31 + value) % PRIME


def top_of(resource):
    return 3 if isinstance(resource, Buffer) and resource.kind == "small" else PRIME - 1


def noise(resource, shape, salt):
    return np.random.default_rng(salt).integers(0, top_of(resource) + 1, shape, "u4")


def which(salt):
    return [salt >> bit & 1 for bit in range(1 + salt % 5)]


def picture(seed):
    return np.random.default_rng(seed).integers(0, PRIME, (2, 2 << seed % 2), "u4")


def meshes(seed):
    """The vertices of a draw, and of the two meshes of a draw_many."""
    return NUMBERS + seed, NUMBERS[:3] + seed, NUMBERS[3 : 8 - seed % 2] + seed


class Interpreter(Declared):
    """With `every_frame`, `once` passes always run, which is right where skipping one cannot show."""

    def __init__(self, *, every_frame=False):
        super().__init__()
        self._every_frame, self.once = every_frame, OnceRule(self)
        self._size, self._contents, self._made_as, self._declarations = FIRST_SIZE, {}, {}, 0
        self._serials, self._lives = {}, Counter()

    def note(self, event):
        self.once.note(event)
        super().note(event)
        match event:
            case Image() | Buffer():
                self._declarations += 1
                self._serials[event.name] = self._declarations
            case Resize(size):
                self._size = size
            case Write(ref):
                self._allocate()
                for (cell, index), values in zip(self._places(ref), self.written_by(event), strict=True):
                    planes, origins = self._contents[cell]
                    planes = planes.copy()
                    planes[index] = values
                    self._contents[cell] = Content(planes, origins if values.size < planes.size else frozenset())

    def written_by(self, write):
        """(layers, height, width)"""
        shape = len(self.planes(write.ref)), *self._box_shape(write.ref)
        return noise(self.resources[write.ref.name], shape, write.salt)

    def frame(self, read):
        """The (layers, height, width) of each of `read`, or None where that is unknown."""
        self._allocate()
        self._before = {cell: Content(old.values, old.origins | {cell}) for cell, old in self._contents.items()}
        self._current, self._seen, self._turn = set(), [], 0
        self._run_all(list(self.passes.values()), 0)
        self.once.end_frame()
        results = {}
        for ref in read:
            self._origins = frozenset()
            values = np.array([self._planes(cell, ref)[index] for cell, index in self._places(ref)])
            results[ref] = None if UNKNOWN in self._origins else values
        self._end_frame(read)
        return results

    def _run_all(self, passes, depth):
        """The passes of a group that lies `depth` groups deep, with each loop written out."""
        for name, run in groupby(passes, lambda each: (*self.around(each.name), each.name)[depth]):
            members, self._origins = list(run), frozenset()
            if name in self.groups:
                self._run_group(self.groups[name], members, depth)
            elif self.is_off(name):
                self._bypass(members[0].bypass, members)
            else:
                (self._run_if_due if members[0].once else self._run)(members[0])

    def _run_group(self, group, passes, depth):
        if self.is_off(group.name):
            self._run_all(passes, depth + 1)
            inner = (each for each in self.groups.values() if group.name in (each.name, *self.around(each.name)))
            swapped = {cell for each in inner for name in each.swap for cell in self.cells(Ref(name), True)}
            self._bypass(group.bypass, passes, swapped)
            return
        outer = self._turn
        for turn in range(group.times or 1):
            self._turn = outer if group.times is None else turn
            self._run_all(passes, depth + 1)
            for one, other in (
                zip(*(self.cells(Ref(name), True) for name in group.swap), strict=True) if group.swap else ()
            ):
                first, second = self._content(one), self._content(other)
                self._put(one, second)
                self._put(other, first)
        self._turn = outer

    def _run(self, each):
        runners = {"compute": self._compute, "copy": self._copy, "mips": self._mips, "custom": self._custom}
        runners.get(each.kind, self._draw)(each)

    def _run_if_due(self, each):
        """Where the rules allow both running and skipping, what differs between the two is unknown."""
        written, skipped, self._seen = self.writes(each), dict(self._contents), []
        self._run(each)
        inputs = [content for cell, previous, content in self._seen if previous or cell not in written]
        known = not any(UNKNOWN in content.origins for content in inputs)
        lives = [self._lives[name] for name, _, _ in sorted(written)]
        due = self.once.is_due(each, (lives, [content.values.tolist() for content in inputs]) if known else None)
        for cell in () if due or self._every_frame else written:
            ran, old = self._contents[cell], skipped[cell]
            if due is False:
                self._put(cell, old)
            elif UNKNOWN in old.origins or not np.array_equal(ran.values, old.values):
                self._put(cell, Content(ran.values, ran.origins | {UNKNOWN}))

    # Contents

    def _shape(self, name, mip=0):
        resource = self.resources[name]
        if isinstance(resource, Buffer):
            return 1, resource.words
        height, width = self._shape(resource.like) if resource.like else (resource.size or self._size)[::-1]
        return tuple(max(1, int(side * resource.scale) >> mip) for side in (height, width))

    def _box_shape(self, ref):
        return ref.rect[:1:-1] if ref.rect else self._shape(ref.name, ref.mip or 0)

    def _places(self, ref):
        """For each layer or slice of its first mip: the cell, and the index of its texels in the cell's planes."""
        x, y, width, height = ref.rect or (0, 0, *self._box_shape(ref)[::-1])
        area, mip = np.s_[y : y + height, x : x + width], ref.mip or 0
        if self.resources[ref.name].slices:
            return [((ref.name, mip, 0), (z, *area)) for z in self.planes(ref)]
        return [((ref.name, mip, layer), (int(ref.stencil), *area)) for layer in self.planes(ref)]

    def _write_at(self, place, values, where=True):
        cell, index = place
        planes = self._content(cell).values.copy()
        mask = np.zeros(planes.shape, bool)
        planes[index], mask[index] = values, where
        self._write(cell, planes, mask)

    def _cleared(self, cell, value=None):
        resource = self.resources[cell[0]]
        value = resource.clear if value is None else value
        planes = [value % 9, value % 4] if resource.is_depth else [value]
        planes *= len(self.planes(Ref(*cell[:2]))) if resource.slices else 1
        return Content(np.array([np.full(self._shape(*cell[:2]), plane) for plane in planes]))

    def _allocate(self):
        """A resource starts afresh when it is declared, changes size, or begins or ceases to be kept."""
        kept = self.kept()
        for name, resource in self.resources.items():
            if self._made_as.get(name) != (now := (self._serials[name], self._shape(name), name in kept)):
                self._made_as[name] = now
                self._lives[name] += 1
                self._contents |= {cell: self._cleared(cell) for cell in self.cells(Ref(name), True)}
                if isinstance(resource, Buffer) and resource.data:
                    self._contents[name, 0, 0] = Content(noise(resource, (1, 1, resource.words), 0).astype(int))

    def _content(self, cell):
        if cell not in self._current and not self.resources[cell[0]].persistent:
            self._put(cell, self._cleared(cell))
        return self._contents[cell]

    def _put(self, cell, content):
        self._contents[cell] = content
        self._current.add(cell)

    def _planes(self, cell, ref=None):
        content = self._before[cell] if ref and ref.previous else self._content(cell)
        self._origins |= content.origins
        self._seen.append((cell, bool(ref and ref.previous), content))
        return content.values

    def _read(self, cell, ref):
        return self._planes(cell, ref)[int(ref.stencil)]

    def _words(self, ref):
        return NUMBERS.astype(int) if ref is None else self._read((ref.name, 0, 0), ref)[0]

    def _write(self, cell, values, where=True):
        old = self._content(cell)
        origins = self._origins if np.all(where) else self._origins | old.origins
        self._put(cell, Content(np.where(where, values, old.values), origins))

    def _end_frame(self, read):
        written = self.written() | {cell for name in self.swapped() for cell in self.cells(Ref(name), True)}
        for cell in written:
            self._content(cell)
        needed = {cell for ref in (*read, Ref(OUTPUT)) for cell in self.cells(ref)}
        needed |= {cell for cell in self._contents if self.resources[cell[0]].persistent}
        for each in self.passes.values():
            if self.is_off(each.name):
                needed |= self.reads(each, previous=True)
            elif each.once:
                needed |= self.writes(each)
        while more := {origin for cell in needed for origin in self._contents[cell].origins} - needed - {UNKNOWN}:
            needed |= more
        for cell, (values, origins) in self._contents.items():
            stale = cell in written and cell not in needed
            self._contents[cell] = Content(values, frozenset([UNKNOWN] * (stale or UNKNOWN in origins)))

    # Transfers

    def _bypass(self, bypass, passes, swapped=()):
        """The input takes the place of each cell, rectangle or slice that would have been written."""
        if not bypass or bypass[0] == bypass[1]:
            return
        boxes = [ref for each in passes for ref in each.targets if self.is_box(ref)]
        whole = (replace(each, targets=tuple(ref for ref in each.targets if ref not in boxes)) for each in passes)
        places = [(cell, ...) for cell in set(swapped).union(*map(self.writes, whole))]
        for cell, index in places + [place for ref in boxes for place in self._places(ref)]:
            if cell[0] == bypass[0]:
                self._origins = frozenset()
                self._write_at((cell, index), self._planes((bypass[1], *cell[1:]))[index])

    def _copy_level(self, sources, targets, ref=None):
        self._origins = frozenset()
        for source, target, values in [(a, b, self._planes(a, ref)) for a, b in zip(sources, targets, strict=True)]:
            shape = self._shape(*target[:2])
            if any(isinstance(self.resources[cell[0]], Buffer) for cell in (source, target)):
                filled = np.arange(shape[0] * shape[1]).reshape(shape) < values.size
                self._write(target, np.resize(values, shape), filled)
                continue
            self._write(target, self._nearest(values, self._cleared(target).values.shape))

    def _nearest(self, values, shape):
        for axis, (old, new) in enumerate(zip(values.shape, shape, strict=True)):
            nearest, beyond_edge = np.divmod((2 * np.arange(new) + 1) * old, 2 * new)
            values = values.take(nearest, axis)
            if not beyond_edge.all() and not (axis and old.bit_count() == new.bit_count() == 1):
                self._origins |= {UNKNOWN}
        return values

    def _copy_planes(self, source, target):
        """Between rectangles, or slices and layers. It writes one mip."""
        self._origins = frozenset()
        values = np.array([self._planes(cell, source)[index] for cell, index in self._places(source)])
        values = self._nearest(values, (len(self.planes(target)), *self._box_shape(target)))
        for place, plane in zip(self._places(target), values, strict=True):
            self._write_at(place, plane)

    def _copy(self, each):
        (source,), (target,) = each.sources, each.targets
        sources, targets = self.levels(source, True), self.levels(target, True)
        shapes = {(len(self.planes(ref)), *self._box_shape(ref)) for ref in (source, target)}
        alike = len(sources) == len(targets) and len(shapes) == 1
        mixed_kinds = bool(self.resources[source.name].slices) != bool(self.resources[target.name].slices)
        for mip, level in enumerate(targets):
            if (alike or not mip) and (mixed_kinds or self.is_box(source) or self.is_box(target)):
                self._copy_planes(*(replace(ref, mip=(ref.mip or 0) + mip) for ref in (source, target)))
            elif alike or not mip:
                self._copy_level(sources[mip], level, source)
            else:
                self._mip_level(targets[mip - 1], level, "average")

    def _mips(self, each):
        levels = self.levels(each.targets[0], True)
        for mip in range(1, len(levels)):
            self._mip_level(levels[mip - 1], levels[mip], each.reduce)

    def _mip_level(self, sources, targets, reduce):
        """Integers and stencils are never averaged, but copied from the nearest texel."""
        is_depth = self.resources[targets[0][0]].is_depth
        if is_depth or reduce == "average":
            self._copy_level(sources, targets)
            if not is_depth:
                return
        else:
            self._origins = frozenset()
        for target, above in [(b, self._planes(a)) for a, b in zip(sources, targets, strict=True)]:
            above, (depth, height, width) = above[: 1 if is_depth else None], self._cleared(target).values.shape
            depth -= is_depth
            covered = above.repeat(depth, 0).repeat(height, 1).repeat(width, 2)
            covered = covered.reshape(depth, len(above), height, above.shape[1], width, -1)
            low, high = covered.min((1, 3, 5)), covered.max((1, 3, 5))
            if reduce == "average" and (low != high).any():
                self._origins |= {UNKNOWN}
            values = (
                (covered[:, 0, :, 0, :, 0] + width) % PRIME if reduce == "shader" else low if reduce == "min" else high
            )
            self._write(target, np.array([*values, *self._content(target).values[depth:]]))

    def _custom(self, each):
        """It copies one word, or clears the first of its target's cells."""
        target = self.cells(each.targets[0])[0]
        if each.sources:
            word = self._read(self.cells(each.sources[0])[0], each.sources[0])[0, 0]
            self._write(target, word, np.arange(self.resources[target[0]].words) == 1)
        else:
            self._write(target, each.salt)

    # Shaders

    def _hash(self, each, shape):
        """The function of hash.glsl, from a code to the hash at every place."""
        y, x = np.indices(shape)
        terms = [each.salt + self._turn, x + 17 * y, self._words(each.table)[0] if each.table else BIAS]
        terms.append(self._words(each.words)[(x + 5 * y) % 16])
        texels = picture(each.picture).astype(int)
        terms.append(texels[y % 2, x % texels.shape[1]])
        for ref in each.sources:
            for cell in self.cells(ref, each.reading not in ("load", "cube")):
                for values in self._planes(cell, ref) if each.reading == "volume" else [self._read(cell, ref)]:
                    height, width = values.shape
                    terms.append(values[1:3, 1:3].sum() if each.reading == "cube" else values[y % height, x % width])

        def hashed(hash):
            for term in terms:
                hash = mixed(hash, term)
            return hash

        return hashed

    def _clear(self, ref):
        if ref.clear is not None and self.is_box(ref):
            self._write_at(self._places(ref)[0], ref.clear)
            return
        for cell in self.cells(ref) if ref.clear is not None else ():
            self._put(cell, self._cleared(cell, ref.clear))

    def _compute(self, each):
        (target,) = each.targets
        resource, cells = self.resources[target.name], self.cells(target)
        shape = (4, 4) if isinstance(resource, Buffer) else self._shape(*cells[0][:2])
        hash, (y, x) = self._hash(each, shape)(0), np.indices(shape)
        across, down, deep = self._words(each.indirect)[:3] if each.indirect else (99, 99, 1)
        reached = (x < 4 * across) & (y < 4 * down) & (deep > 0)
        self._clear(target)
        olds = [self._planes(cell) for cell in cells] if each.in_place else cells
        for layer, (cell, old) in enumerate(zip(cells, olds, strict=True)):
            if resource.slices:
                value = hash + np.arange(len(self.planes(target)))[:, None, None]
                self._write(cell, 1 + (mixed(value, old) if each.in_place else value) % top_of(resource), reached)
                continue
            value = mixed(hash + layer, np.resize(old, shape)) if each.in_place else hash + layer
            whole = self._shape(*cell[:2])
            where = np.resize(reached, whole) & (np.arange(np.prod(whole)).reshape(whole) < reached.size)
            self._write(cell, np.resize(1 + value % top_of(resource), whole), where)

    def _draw(self, each):
        targets = [*each.targets, *filter(None, [each.depth])]
        layers, shape = len(self.planes(targets[0])), self._shape(targets[0].name, targets[0].mip or 0)
        hashed = self._hash(each, shape)
        fragments = list(self._fragments(each, shape, layers))
        for ref in targets:
            self._clear(ref)
        depths = [self._planes(cell) for cell in self.cells(each.depth)] if each.depth else []
        tally = self._words(each.tally).copy() if each.tally else None
        y, x = np.indices(shape)
        left, top, width, height = each.scissor or (0, 0, *shape[::-1])
        scissor = (x >= left) & (x < left + width) & (y >= top) & (y < top + height)
        for ref in each.targets:
            for cell in self.cells(ref):
                self._content(cell)
        for layer, covered, code, z in fragments:
            covered, hash = covered & scissor, hashed(code)
            if each.tally:  # a shader with side effects runs before the tests
                np.maximum.at(
                    tally, (x + 3 * y)[covered] % 16, 1 + hash[covered] % top_of(self.resources[each.tally.name])
                )
            if each.test != "off":
                (depth, stencil), reference = depths[layer], stencil_reference(each)
                covered = covered & (stencil != reference if each.test == "masked" else z < depth)
                depth = np.where(covered & (each.test == "write"), z, depth)
                depths[layer] = np.array([depth, np.where(covered & (each.test == "mark"), reference, stencil)])
            for ref, value in zip(each.targets, (hash, mixed(hash, 1)), strict=False):
                self._write_at(self._places(ref)[layer], value, covered)
        if UNKNOWN in self._origins:  # so is where it drew
            for cell in (cell for ref in each.targets for cell in self.cells(ref)):
                self._write(cell, 0, False)
        for cell, values in zip(self.cells(each.depth), depths, strict=True) if each.writes_depth else ():
            self._write(cell, values)
        if each.tally:
            self._write((each.tally.name, 0, 0), tally)
        for ref in targets:
            if ref.resolve:
                self._copy_level(self.cells(ref), self.cells(ref.resolve))

    def _fragments(self, each, shape, layers):
        """The layer, coverage, code and depth of each primitive, in order."""
        if each.kind == "fullscreen":
            yield 0, True, 0, 0
        elif each.kind != "empty":
            shifts, (y, x) = self._words(each.shifts), np.indices(shape)
            for view, (number, instance) in product(range(layers if each.multiview else 1), self._vertices(each)):
                code = mixed(int(number), shifts[instance % 16] + 5 * view)
                covered = (x == code % shape[1]) & (y == code // shape[1] % shape[0])
                yield (code + shifts[0]) % layers if each.layered else view, covered, code, code % 7 + 1

    def _vertices(self, each):
        single, *many = meshes(each.meshes)
        if each.kind == "many":
            return [(number, instance) for instance, mesh in enumerate(which(each.salt)) for number in many[mesh]]
        numbers = self._words(each.vertices) if each.vertices else single
        indices = self._words(each.indices) if each.indices else np.arange(16)
        commands = [(12, 2, 0, 0, 0)]
        if each.indirect:
            count, words = self._words(each.count)[0] if each.count else 2, self._words(each.indirect)
            commands = words[:15].reshape(3, 5) if each.indices else np.insert(words[:12].reshape(3, 4), 3, 0, axis=1)
            commands = commands[:count]
        return [
            (numbers[index + base], instance)
            for count, instances, first, base, first_instance in commands
            for instance in range(first_instance, first_instance + instances)
            for index in indices[first : first + count]
        ]


def stencil_reference(each):
    """draw_many has no stencil_ref."""
    return 0 if each.kind == "many" else sum(each.name.encode()) % 4


def skipping_cannot_show(events):
    """Whether skipping a bake can change nothing: nothing else adds to what it wrote, nor does it add to itself."""
    declared = Declared()
    for event in events:
        declared.note(event)
        if isinstance(event, Move) or (isinstance(event, Group) and (event.swap or event.bypass)):
            return False
        if isinstance(event, Pass | Write):
            baked = {cell for each in declared.passes.values() if each.once for cell in declared.writes(each)}
            if any(declared.resources[cell[0]].persistent for cell in baked):
                return False
            if isinstance(event, Write) and not baked.isdisjoint(declared.cells(event.ref)):
                return False
            if isinstance(event, Pass) and (event.bypass or not event.once):
                earlier = [each for each in declared.passes.values() if each.once and each is not event]
                if any(declared.writes(each) & declared.writes(event) for each in earlier):
                    return False
    return True
