"""When a `once` pass must run and when it must not, from the documented rule and the scenario alone."""

from planner.scenario import Buffer, Group, Image, Move, Pass, Remove, Resize, Salt, Times, Toggle, Update, Write


class OnceRule:
    def __init__(self, declared):
        self._declared = declared
        self._edited = set()  # the resources of all that was edited since the last frame
        self._before, self._now = {}, {}  # what each pass found at its turn
        self.verdicts, self._verdicts = {}, {}  # of the last frame: True, False, or None where either is right

    def note(self, event):
        """Call this before the event is applied."""
        match event:
            case Image(name) | Buffer(name):
                self._edited.add(name)
            case Write(ref):
                self._edited.add(ref.name)
            case Pass():
                self._edited |= self._names(event)
            case Remove(name) | Toggle(name) | Salt(name) | Update(name) if name in self._declared.passes:
                self._edited |= self._names(self._declared.passes[name])
            case Resize() | Group() | Move() | Times() | Remove() | Toggle():
                self._edited |= self._declared.resources.keys()

    def is_due(self, each, found):
        """`found` stands for its targets and the numbers in its inputs, or is None where those are unknown."""
        uses_meshes = each.kind == "many" or (each.kind == "points" and not each.vertices)
        now = self._now[each.name] = (each.salt, each.picture, each.meshes * uses_meshes), found
        before = self._before.get(each.name)
        if before is None or now[0] != before[0] or (found and before[1] and found != before[1]):
            verdict = True
        else:
            verdict = False if self._is_left_alone(each) else None
        self._verdicts[each.name] = verdict
        return verdict

    def end_frame(self):
        self._before, self._now, self._edited = self._now, {}, set()
        self.verdicts, self._verdicts = self._verdicts, {}

    def _names(self, each):
        return {cell[0] for cell in self._declared.writes(each)} | self._read_names(each)

    def _read_names(self, each):
        return {ref.name for ref in (*each.inputs, each.depth) if ref} | set(each.bypass)

    def _is_left_alone(self, each):
        """Whether nothing that leads up to it was edited, or changes by itself from frame to frame."""
        passes = list(self._declared.passes.values())
        at = passes.index(each)
        names, feeding = self._names(each), [each]
        for other in reversed(passes[:at]):
            if not names.isdisjoint(self._written(other)):
                names |= self._names(other)
                feeding.append(other)
        own = self._written(each)
        lasting = self._declared.kept() & names
        for other in passes:
            if other is each:
                continue
            changes = self._written(other) & lasting
            # A later pass may go on with what it wrote, as a simulation does from its seed.
            seeded = passes.index(other) > at and not other.once and changes <= own - self._inputs(feeding, each)
            if (changes and not seeded) or (other in feeding and own & self._names(other)):
                return False
        by_itself = any(other.kind == "custom" for other in feeding[1:])
        by_itself |= any(ref.previous for other in feeding for ref in other.inputs)
        by_itself |= any(self._declared.is_looped(other.name) for other in feeding)
        by_itself |= any(not names.isdisjoint((*group.swap, *group.bypass)) for group in self._declared.groups.values())
        shared = any(own & self._names(other) for other in passes[:at])
        return not (by_itself or shared or names & self._edited)

    def _written(self, each):
        return {cell[0] for cell in self._declared.writes(each)}

    def _inputs(self, feeding, each):
        own = self._written(each) if each.kind == "mips" else set()
        return own.union(*(self._read_names(other) for other in feeding))
