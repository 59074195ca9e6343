"""Binds each resource of a program to a value, a texture, a sampler or a graph resource."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rendergraph.binding import shadertoy
from rendergraph.binding.bound import Batch, Binding, Missing, Values, ValueSource
from rendergraph.binding.constants import constant
from rendergraph.binding.images import image_problem, shared_problem, texture_problem
from rendergraph.binding.lookups import Lookups
from rendergraph.binding.names import Level, Spelling, block_keys, find_source, leaves_of, refuse_ambiguous, spellings
from rendergraph.binding.packing import leaf_name
from rendergraph.binding.sampler_states import sampler_of
from rendergraph.binding.tables import sized, table_problem, with_blocks_counted
from rendergraph.core.accesses import Access, Role
from rendergraph.core.declarations import COUNT
from rendergraph.core.errors import BindingError, GraphError, closest, suggestion
from rendergraph.core.state import PipelineState, Sampler, unfiltered
from rendergraph.core.views import View
from rendergraph.graph.shared import SharedImage
from rendergraph.graph.structures import AccelerationStructure
from rendergraph.graph.tables import TextureTable
from rendergraph.graph.texture import Texture
from rendergraph.graph.values import Ref, Refs
from rendergraph.spirv import Leaf, Program, ShaderResource
from rendergraph.spirv.rays import hit_table

_ROLES = {"uniform": Role.UNIFORM, "storage": Role.STORAGE, "image": Role.STORAGE}


class BatchBinder:
    """Resolves one program's resources against the scopes of one draw. What nobody bound is left in `missing`."""

    def __init__(self, graph: Lookups, program: Program, levels: Sequence[Level], where: str) -> None:
        self._graph, self._program, self._levels, self._where = (
            graph,
            with_blocks_counted(program, levels),
            levels,
            where,
        )
        self.missing: list[Missing] = []

    def batch(self, state: PipelineState | None) -> Batch:
        resources = self._program.resources
        bindings: list[Binding] = [self._binding(each) for each in resources]
        for resource in resources:
            if resource.kind in ("sampler", "combined"):
                bindings[resource.binding] = self._with_sampler(resource, bindings)
        fed = [
            (resource, leaf, source)
            for resource, binding in zip(resources, bindings, strict=True)
            if isinstance(binding, Values)
            for leaf, source in zip(leaves_of(resource), binding.sources, strict=True)
            if source
        ]
        refuse_ambiguous(fed, self._where)
        return Batch(sized(self._program, bindings), state, tuple(bindings), self._where)

    def _binding(self, resource: ShaderResource) -> Binding:
        if table := hit_table(resource.keys):
            return self._structures(resource, (table.structure,))
        if resource.kind == "structure":
            return self._structures(resource, resource.keys)
        return self._block(resource) if resource.block else self._refs(resource)

    def _structures(self, resource: ShaderResource, keys: tuple[str, ...]) -> Refs:
        refs = next((level.values[key] for level in self._levels for key in keys if key in level.values), None)
        if refs is None:
            self._note_missing(keys[0], f'Bind it with graph["{keys[0]}"] = AccelerationStructure(...).', written=False)
            return ()
        if not isinstance(refs, tuple) or not all(isinstance(ref.target, AccelerationStructure) for ref in refs):
            raise BindingError(f'{self._where}: "{keys[0]}" is traced, so it needs an AccelerationStructure.')
        return self._counted(resource, refs)

    def _block(self, resource: ShaderResource) -> Binding:
        options, keys = spellings(self._program, resource.binding), block_keys(resource)
        for level in self._levels:
            for key in keys:
                if isinstance(refs := level.values.get(key), tuple):
                    return self._buffer(key, refs)
            for key in resource.element.keys if resource.element else ():
                if resource.element and isinstance(refs := level.values.get(key), tuple):
                    if len(refs) != (length := resource.element.length):
                        raise BindingError(f'{self._where}: "{key}" has {length} elements, not {len(refs)}.')
                    return self._buffer(key, (refs[resource.element.at],))
            if any(spelling.key in level.values for each in options for spelling in each):
                break
        else:
            if counted := self._counted_buffer(resource):
                return replace(counted, name=counted.name + COUNT)  # so clearing a buffer empties it too
            for key in keys:
                if key in self._graph.buffers:
                    return View(key)
            if resource.kind == "storage":
                self._lack(replace(resource, name=(*resource.counts, resource.name)[0]), "buffer", self._graph.buffers)
        if resource.writes and not self.missing:
            raise BindingError(
                f'{self._where}: {self._program.label} writes "{resource.name}", so it needs a graph buffer, not a '
                f'value. Declare one with graph.buffer("{resource.name}", data).'
            )
        sources = []
        for leaf, each in zip(leaves_of(resource), options, strict=True):
            sources.append(self._source(resource, leaf, each) if leaf.path in resource.used else None)
        return Values(tuple(sources))

    def _counted_buffer(self, counter: ShaderResource) -> View | None:
        for level in self._levels:
            for key in (key for key in counter.counts if key in level.values):
                if not isinstance(refs := level.values[key], tuple):
                    raise BindingError(
                        f'{self._where}: "{key}" has a counter, so it needs a graph buffer, not a value. '
                        f'Declare one with graph.buffer("{key}", data).'
                    )
                return self._buffer(key, refs)
        return next((View(key) for key in counter.counts if key in self._graph.buffers), None)

    def _source(self, resource: ShaderResource, leaf: Leaf, options: Sequence[Spelling]) -> ValueSource | None:
        if leaf.path[-1] == shadertoy.TOP_DOWN:
            return constant(shadertoy.TOP_DOWN, self._top_down(".".join(leaf.path[:-1])))
        if source := find_source((*options, *shadertoy.fallbacks(resource, leaf)), self._levels, self._where):
            return source
        if leaf.initial is not None:
            return constant(leaf_name(leaf, resource.name), leaf.initial)
        self._lack_value(leaf_name(leaf, resource.name), leaf.path[0] or resource.name)
        return None

    def _top_down(self, name: str) -> bool | tuple[bool, ...]:
        """For the target, or else for each picture that is bound to a sampler."""
        if not name or self._graph.space == "opengl":
            return self._graph.space != "opengl"
        pictures = (ref.target for each in self._program.resources if each.name == name for ref in self._refs(each))
        return tuple(isinstance(picture, View) for picture in pictures) or False

    def _buffer(self, key: str, refs: Refs) -> View:
        view = refs[0].target
        if len(refs) > 1 or not isinstance(view, View) or refs[0].sampler:
            raise BindingError(f'{self._where}: "{key}" is a block. Bind numbers or a graph buffer, not a texture.')
        if view.name not in self._graph.buffers:
            hint = suggestion(view.name, self._graph.buffers)
            raise GraphError(f'{self._where}: "{key}" is bound to {view}, which is not a buffer of the graph. {hint}')
        return view

    def _refs(self, resource: ShaderResource) -> Refs:
        found = [(key, level.values[key]) for level in self._levels for key in resource.keys if key in level.values]
        if found and not isinstance(found[0][1], tuple):
            wanted = "a Sampler" if resource.kind == "sampler" else "the name of a graph image, or Texture(array)"
            if resource.unsized and resource.kind in ("texture", "combined"):
                wanted = "a TextureTable, which may be empty, or a list that is not"
            raise BindingError(f'{self._where}: "{found[0][0]}" is bound to numbers. It needs {wanted}.')
        given: list[Refs] = [refs for _, refs in found if isinstance(refs, tuple)]
        if resource.kind == "sampler":
            if given and any(ref.target is not None for ref in given[0]):
                raise BindingError(f'{self._where}: "{resource.name}" is a sampler. Bind a Sampler to it.')
            return self._counted(resource, given[0] if given else (Ref(),) * resource.count)
        own = [(Ref(View(key)),) for key in resource.keys if key in self._graph.images]
        refs = next((refs for refs in (*given, *own) if all(ref.target is not None for ref in refs)), ())
        if not refs:
            self._lack(resource, "image", self._graph.images)
            return ()
        if given and given[0][0].target is None:  # a nearer Sampler, alone, changes how the same image is sampled
            refs = tuple(replace(ref, sampler=given[0][0].sampler) for ref in refs)
        for ref in refs:
            self._check_picture(resource, ref, refs)
        return self._counted(resource, refs)

    def _counted(self, resource: ShaderResource, refs: Refs) -> Refs:
        if len(refs) != resource.count and not resource.unsized:
            raise BindingError(f'{self._where}: "{resource.name}" has {resource.count} elements, not {len(refs)}.')
        return refs

    def _check_picture(self, resource: ShaderResource, ref: Ref, among: Refs) -> None:
        target = ref.target
        if isinstance(target, AccelerationStructure):
            raise BindingError(f'{self._where}: "{resource.name}" is an image, and an AccelerationStructure is bound.')
        if isinstance(target, View) and target.name not in self._graph.images:
            raise GraphError(
                f'{self._where}: "{resource.name}" is bound to {target}, which is not an image of the graph. '
                f"{suggestion(target.name, self._graph.images)} A picture file is bound as Texture(path)."
            )
        if isinstance(target, View):
            problem = image_problem(resource, target, self._graph.images[target.name])
        elif isinstance(target, SharedImage):
            problem = shared_problem(resource, target, self._graph.space)
        elif isinstance(target, TextureTable):
            problem = table_problem(resource, among)
        else:
            problem = texture_problem(resource, target) if isinstance(target, Texture) else None
        if problem:
            raise BindingError(f'{self._where}: {self._program.label} declares "{resource.name}" {problem}')

    def _with_sampler(self, resource: ShaderResource, bindings: Sequence[Binding]) -> Refs:
        """A sampler is the one bound to it, or the one paired with its textures, or the default."""
        textures = [each for each in self._program.resources if resource.binding in each.samplers]
        paired = {ref.sampler for each in textures for ref in _as_refs(bindings[each.binding])} - {None}
        refs = []
        for ref in _as_refs(bindings[resource.binding]):
            inherited = paired if resource.kind == "sampler" else set()
            if len(inherited) > 1:
                raise BindingError(
                    f'{self._where}: the textures that share the sampler "{resource.name}" are paired with different '
                    "Samplers. Give them the same one, or declare a second sampler in the shader."
                )
            sampler = next(iter(inherited), None) or ref.sampler or self._default_sampler(resource)
            if (sampler.compare is not None) != resource.compares:
                fix = 'Give it Sampler(compare="less_equal").' if resource.compares else "Leave out compare=."
                kind = "a comparison" if resource.compares else "an ordinary"
                raise BindingError(f'{self._where}: "{resource.name}" is {kind} sampler. {fix}')
            if any(each.scalar != "float" for each in textures):  # integers cannot be filtered
                sampler = unfiltered(sampler)
            refs.append(Ref(ref.target, sampler))
        return tuple(refs)

    def _default_sampler(self, resource: ShaderResource) -> Sampler:
        try:
            return sampler_of(resource.state, resource.compares)
        except ValueError as error:
            problem = f'in the state block of "{resource.name}", {error}. Bind a Sampler to it.'
            raise BindingError(f"{self._where}: {problem}") from None

    def _lack(self, resource: ShaderResource, kind: str, known: Iterable[str]) -> None:
        name = resource.name
        match = closest(name, known)
        other = "TextureTable(...)" if resource.unsized else "Texture(...)" if kind == "image" else "array"
        fix = (
            f'Did you mean the {kind} "{match}"? Bind it with bind={{"{name}": "{match}"}}.'
            if match
            else f'Declare it with graph.{kind}("{name}"), or bind it with bind={{"{name}": {other}}}.'
        )
        self._note_missing(name, fix, resource.writes)

    def _lack_value(self, name: str, member: str) -> None:
        match = closest(member, {key for level in self._levels for key in level.values} - self._program.declared)
        fix = f'Bind it with bind={{"{member}": ...}} or graph["{member}"] = ...'
        fix += " A struct takes a dict, and an array of structs a list of dicts." if name != member else ""
        if member == "rg_iteration":
            fix = f"Only a graph.loop() sets it, and this pass is in none. {fix}"
        elif match:
            fix = f'Is "{match}" a misspelling of it? {fix}'
        self._note_missing(name, fix, written=False)

    def _note_missing(self, name: str, fix: str, written: bool) -> None:
        uses = f'{self._program.label} {"writes" if written else "reads"} "{name}"'
        self.missing.append(Missing(f"{self._where}: {uses}, which nothing binds.\n{fix}", written))


def _as_refs(binding: Binding) -> Refs:
    return binding if isinstance(binding, tuple) else ()


def role_of(resource: ShaderResource) -> Role:
    return Role.SAMPLED if resource.texels == "sampled" else _ROLES.get(resource.kind, Role.SAMPLED)


def shader_accesses(batch: Batch) -> Iterator[Access]:
    for resource, binding in batch.pairs():
        views = [binding] if isinstance(binding, View) else [ref.target for ref in _as_refs(binding)]
        role = role_of(resource)
        resolved = role is Role.SAMPLED and not (resource.multisampled or resource.texels)
        for view in views:
            if isinstance(view, View):
                reads = resource.reads or not resource.writes
                yield Access(
                    view, role, resource.writes, reads, resource.stages, resolved=resolved, shape=resource.shape
                )
