"""The plugin workbench on the command line. Each command loads its plugin anew and lets it go at the end."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from msgspec.structs import astuple, replace

from sidechain.cli.options import with_struct_options
from sidechain.cli.output import JsonFlag, print_json, print_table, progress_bar
from sidechain.errors import SidechainError
from sidechain.plugins.link.launcher import Launcher
from sidechain.plugins.locations import as_named_by_user
from sidechain.plugins.requests import ChainEdit, RenderOptions, Stimulus, Tuning, Write

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance

Spread = Parameter(name="*", negative="")


@dataclass(frozen=True, kw_only=True)
class Setup:
    then: Annotated[tuple[str, ...], Parameter(help="An effect to add to the chain; may be repeated.")] = ()
    state: Annotated[str | None, Parameter(help="Start from this saved patch or .vstpreset file.")] = None
    set: Annotated[tuple[str, ...], Parameter(help='Such as "Cutoff=1 kHz"; may be repeated.')] = ()


_NO_SETUP = Setup()


def plugins(filter: str = "", *, rescan: bool = False, as_json: JsonFlag = False) -> None:
    """List the installed plugins."""
    from sidechain.plugins.session import Session

    with Session("cli") as session, progress_bar("Scanning") as progress:
        found = session.list_plugins(filter, rescan=rescan, progress=progress)
    if as_json:
        return print_json({"total": len(found.plugins), "plugins": found.plugins, "failed": found.failed})
    print_table(
        ("Name", "Vendor", "Format", "Kind", "Id"), [(p.name, p.vendor, p.format, p.kind, p.id) for p in found.plugins]
    )
    for bundle in found.failed:
        print(f"Failed: {bundle.path}: {bundle.error}")
    return None


def params(
    plugin: str,
    filter: str = "",
    *,
    section: str | None = None,
    setup: Annotated[Setup, Spread] = _NO_SETUP,
    as_json: JsonFlag = False,
) -> None:
    """List a plugin's parameters in real units."""
    with _loaded(plugin, setup) as instance:
        found = instance.list_params(filter, section)
    if as_json:
        return print_json(found)
    return print_table(("Id", "Label", "Section", "Value", "Unit", "Min", "Max"), map(astuple, found.params))


@with_struct_options
def render(
    plugin: str,
    *,
    setup: Annotated[Setup, Spread] = _NO_SETUP,
    stimulus: Stimulus,
    options: RenderOptions,
    as_json: JsonFlag = False,
) -> None:
    """Render a plugin and measure the sound."""
    options = replace(options, output_file=_absolute(options.output_file))
    with _loaded(plugin, setup) as instance, progress_bar("Rendering") as progress:
        rendered = instance.render_and_measure(_with_absolute_paths(stimulus), options, progress)
    if as_json:
        return print_json(rendered)
    print_table(("Measure", "Value"), rendered.measurement.items())
    return print(rendered.summary)


@with_struct_options
def tune(
    plugin: str,
    tuning: Tuning,
    *,
    setup: Annotated[Setup, Spread] = _NO_SETUP,
    stimulus: Stimulus,
    save: Annotated[
        str | None, Parameter(help="Keep the result under this name, or as this .vstpreset or .lv2.")
    ] = None,
    overwrite: bool = False,
    as_json: JsonFlag = False,
) -> None:
    """Turn one parameter until a measure is highest, lowest or on target."""
    with _loaded(plugin, setup) as instance, progress_bar("Tuning") as progress:
        tuned = instance.tune_param(tuning, _with_absolute_paths(stimulus), progress)
        if save is not None and _is_preset(save):
            instance.save_preset(Path(save).expanduser().absolute(), overwrite=overwrite)
        elif save is not None:
            instance.save_state(save)
    if as_json:
        return print_json(tuned)
    print_table(
        (tuned.param.label, tuned.measure, "Rejected"), [(row.text, row.value, row.rejected) for row in tuned.trace]
    )
    return print(tuned.summary)


@contextmanager
def _loaded(plugin: str, setup: Setup) -> Iterator["Instance"]:
    writes = [_write(each) for each in setup.set]
    (first, *effects), allowed = as_named_by_user([plugin, *setup.then])
    launcher = Launcher()
    launcher.prepare()  # on another core, while the store's libraries are imported
    from sidechain.plugins.session import Session

    with Session("cli", allowed, launcher) as session:
        instance = session.load_plugin(first)
        if effects:
            instance.edit_chain([ChainEdit("add", each) for each in effects])
        if setup.state is not None and _is_preset(setup.state):
            instance.load_preset(Path(setup.state).expanduser().absolute())
        elif setup.state is not None:
            instance.load_state(setup.state)
        if writes:
            instance.set_params(writes)
        yield instance


def _write(assignment: str) -> Write:
    name, equals, text = assignment.rpartition("=")
    if not equals:
        raise SidechainError(f'--set takes a parameter and a value, such as "Cutoff=1 kHz", not {assignment!r}.')
    return Write(name, text=text.strip())


def _is_preset(name: str) -> bool:
    return name.lower().endswith((".vstpreset", ".lv2"))


def _absolute(path: str | None) -> str | None:
    return None if path is None else str(Path(path).expanduser().absolute())


def _with_absolute_paths(stimulus: Stimulus) -> Stimulus:
    return replace(
        stimulus, **{name: _absolute(getattr(stimulus, name)) for name in ("midi_file", "input_file", "sidechain_file")}
    )
