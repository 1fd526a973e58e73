"""What lasts of a plugin: its parameters' semantics, and its patches."""

from typing import TYPE_CHECKING, Annotated

from sidechain.errors import SidechainError
from sidechain.plugins.requests import Annotation
from sidechain.plugins.results import SemanticMap
from sidechain.server.controller import controller
from sidechain.server.replies import page
from sidechain.server.toolkit import Limit, Offset, ToolSet, about
from sidechain.server.tools.instances import Generation, InstanceName, on_instance

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance

tools = ToolSet()

PresetPath = Annotated[str, about("A .vstpreset file")] | None
SlotName = Annotated[str, about("In a chain, whose preset")] | None


@tools("changes")
def annotate_params(
    params: Annotated[tuple[Annotation, ...], about("", min_length=1, max_length=2000)], instance: InstanceName = None
) -> object:
    """Remembers what parameters are for, for every later session. Roles and aliases then work as ids."""
    return on_instance(instance, lambda each: page("params", rows := each.annotate_params(params), len(rows), 0))


@tools("reads")
def get_semantic_map(
    plugin: Annotated[str, about("Recall this one without loading it")] | None = None,
    filter: str = "",
    offset: Offset = 0,
    limit: Limit = 100,
    instance: InstanceName = None,
) -> object:
    """What is known of each parameter: unit, behaviour class, role (given or suggested), notes, measured effects."""

    def paged(known: SemanticMap) -> object:
        words = filter.casefold().split()
        rows = [
            row
            for row in known.params
            if all(
                word in f"{row.label} {row.role or row.suggested_role or ''} {' '.join(row.aliases)}".casefold()
                for word in words
            )
        ]
        return {"fingerprint": known.fingerprint} | page("params", rows[offset:][:limit], len(rows), offset)

    if plugin is not None:
        return paged(controller.session().get_semantic_map(plugin))
    return on_instance(instance, lambda each: paged(each.get_semantic_map()))


@tools("destroys")
def forget_semantics(keep_annotations: bool = False, instance: InstanceName = None) -> object:
    """Erases what is remembered of an instance's plugins. Saved patches stay."""

    def forget(each: "Instance") -> object:
        each.forget_semantics(annotations_too=not keep_annotations)
        return {"forgotten": "probed meanings" if keep_annotations else "probed meanings and annotations"}

    return on_instance(instance, forget)


@tools("destroys")
def save_state(
    name: str | None = None,
    path: Annotated[str, about(".vstpreset, or .lv2 for LV2")] | None = None,
    slot: SlotName = None,
    overwrite: bool = False,
    instance: InstanceName = None,
) -> object:
    """Saves the whole patch by `name` (a name used before gets a new version), or to `path` for a DAW."""
    _require_one(name=name, path=path)
    _require_whole_chain(name, slot)
    if path is not None:
        return on_instance(instance, lambda each: {"path": str(each.save_preset(path, slot, overwrite=overwrite))})
    return on_instance(instance, lambda each: each.save_state(name or ""))


@tools("changes")
def load_state(
    name: str | None = None,
    version: int | None = None,
    path: PresetPath = None,
    program: Annotated[str, about("A factory program")] | None = None,
    slot: SlotName = None,
    expected_generation: Generation = None,
    instance: InstanceName = None,
) -> object:
    """Replaces the patch with a saved one, a preset file or a factory program, and lists what changed."""
    _require_one(name=name, path=path, program=program)
    _require_whole_chain(name, slot)
    if version is not None and name is None:
        raise SidechainError("`version` goes with `name`.")
    if path is not None:
        return on_instance(instance, lambda each: each.load_preset(path, slot, expected_generation))
    if program is not None:
        return on_instance(instance, lambda each: each.load_program(program, slot, expected_generation))
    return on_instance(instance, lambda each: each.load_state(name or "", version, expected_generation))


@tools("reads")
def list_states(
    diff: Annotated[str, about("Instead, how this saved patch differs from the present one")] | None = None,
    against: Annotated[str, about("Or from this one")] | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
    instance: InstanceName = None,
) -> object:
    """An instance's saved patches and factory programs."""
    if diff is not None:
        return on_instance(instance, lambda each: each.diff_states(diff, against))
    if against is not None:
        raise SidechainError("`against` goes with `diff`.")
    return on_instance(
        instance, lambda each: page("states", (rows := each.list_states())[offset:][:limit], len(rows), offset)
    )


@tools("changes")
def reset_init(expected_generation: Generation = None, instance: InstanceName = None) -> object:
    """Returns every plugin of the instance to its defaults."""
    return on_instance(instance, lambda each: each.reset_init(expected_generation))


@tools("changes")
def undo_patch(
    steps: Limit = 1, redo: bool = False, expected_generation: Generation = None, instance: InstanceName = None
) -> object:
    """Undoes or redoes an instance's last writes, tunes, loads and chain edits, whoever made them."""
    return on_instance(
        instance, lambda each: each.undo_patch(steps, redo=redo, expected_generation=expected_generation)
    )


def _require_whole_chain(name: str | None, slot: str | None) -> None:
    if name is not None and slot is not None:
        raise SidechainError("A named patch is the whole chain, so it takes no `slot`. A preset file (`path`) does.")


def _require_one(**ways: str | None) -> None:
    if sum(way is not None for way in ways.values()) != 1:
        raise SidechainError(f"Give exactly one of {', '.join(f'`{name}`' for name in ways)}.")
