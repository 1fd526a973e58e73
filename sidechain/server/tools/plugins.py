"""Finding and loading plugins, and their parameters."""

from typing import TYPE_CHECKING, Annotated

from sidechain.errors import SidechainError
from sidechain.plugins.requests import MAX_ITEMS, ChainEdit, ParamId, Write
from sidechain.progress import Progress
from sidechain.server.controller import controller
from sidechain.server.replies import account, page
from sidechain.server.toolkit import SPREAD, Limit, Offset, ToolSet, about
from sidechain.server.tools.instances import Generation, InstanceName, on_instance

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance

tools = ToolSet()

_LISTED_FAILURES = 20
_LONGEST_PAGE = 400


@tools("reads")
def list_plugins(
    progress: Progress,
    filter: Annotated[str, about("Words of the name, vendor, format, kind or category")] = "",
    rescan: Annotated[bool, about("Try failed bundles again")] = False,
    offset: Offset = 0,
    limit: Limit = 100,
) -> object:
    """Installed VST3, AU and LV2 plugins, with the bundled Sidechain Synth."""
    found = controller.session().list_plugins(filter, rescan=rescan, progress=progress)
    failed = {"failed": found.failed[:_LISTED_FAILURES], "failed_total": len(found.failed)} if found.failed else {}
    return page("plugins", found.plugins[offset:][:limit], len(found.plugins), offset, **failed)


@tools("changes")
def load_plugin(
    progress: Progress,
    plugin: Annotated[str, about("Name, path or id", max_length=4096)],
    instance: Annotated[str, about("A name for it")] | None = None,
) -> object:
    """Loads a plugin as a new instance. Other tools act on the last one loaded or connected unless given `instance`."""
    return controller.session().load_plugin(plugin, instance, progress).info()


@tools("destroys")
def unload_plugin(instance: InstanceName = None) -> object:
    """Lets an instance go. It ends, with its unsaved patch, unless another controller is attached."""
    session = controller.session()
    name = controller.instance(instance).name
    remaining = session.unload_plugin(name)
    return {"instance": name, "ended": not remaining, "still_attached": remaining}


@tools("changes")
def edit_chain(
    edits: Annotated[tuple[ChainEdit, ...], about("None shows the chain", max_length=256)] = (),
    expected_generation: Generation = None,
    instance: InstanceName = None,
) -> object:
    """Adds effects after an instance's plugin, or removes, moves or bypasses one. An added plugin's ids and sections
    start with its slot: "zameq2/3", or by label "zameq2/Frequency 1"."""
    return on_instance(instance, lambda each: each.edit_chain(edits, expected_generation))


@tools("reads")
def list_params(
    filter: Annotated[str, about("Words of the label or section")] = "",
    section: str | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
    instance: InstanceName = None,
) -> object:
    """An instance's parameters by section, with values, units and ranges."""

    def listed(each: "Instance") -> object:
        found = each.list_params(filter, section, offset, min(limit, _LONGEST_PAGE))
        overview = {"sections": found.sections} if offset == 0 and len(found.params) < found.total else {}
        return page("params", found.params, found.total, offset, **overview)

    return on_instance(instance, listed)


@tools("reads")
def get_param(id: ParamId, instance: InstanceName = None) -> object:
    """A parameter's present value."""
    return on_instance(instance, lambda each: each.get_param(id))


@tools("reads")
def describe_param(id: ParamId, instance: InstanceName = None) -> object:
    """A parameter's unit, range, curve and choices."""
    return on_instance(instance, lambda each: each.describe_param(id))


@tools("changes")
def set_param(
    write: Annotated[Write, SPREAD], expected_generation: Generation = None, instance: InstanceName = None
) -> object:
    """Sets a parameter by one of real, text, normalized or choice. Replies with what the plugin then shows."""
    return on_instance(instance, lambda each: each.set_params([write], expected_generation)[0])


@tools("changes")
def set_params(
    params: Annotated[tuple[Write, ...], about("", max_length=MAX_ITEMS)] = (),
    gcf: Annotated[str, about('Instead, a table: "## params [1]{id,text}\\nCutoff|2 kHz"', max_length=1 << 20)] = "",
    expected_generation: Generation = None,
    instance: InstanceName = None,
) -> object:
    """Sets several parameters in order, all or nothing, as one undo step."""
    from sidechain.plugins.write_table import read_writes

    if bool(params) == bool(gcf):
        raise SidechainError("Give either `params` or `gcf`.")
    writes = params or read_writes(gcf)

    def written(each: "Instance") -> object:
        return account("params", each.set_params(writes, expected_generation))

    return on_instance(instance, written)
