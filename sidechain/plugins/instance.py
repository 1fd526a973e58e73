"""A loaded plugin, or a chain of them, as one controller sees it. Each method is one of the MCP tools."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from sidechain import paths
from sidechain.errors import SidechainError
from sidechain.plugins import desktop, lv2_preset, results, saved, semantics, vstpreset
from sidechain.plugins.link.link import Link
from sidechain.plugins.patch import Learned, ParamKey, Patch, PluginInfo
from sidechain.plugins.requests import (
    DEFAULT_LEASE_IDLE_S,
    MAX_ITEMS,
    Annotation,
    ChainEdit,
    JointTuning,
    Playing,
    Ranking,
    RenderOptions,
    Stimulus,
    Tuning,
    Write,
)
from sidechain.plugins.units.meaning import Meaning
from sidechain.progress import Progress, no_progress

_USUAL_STIMULUS, _USUAL_OPTIONS = Stimulus(), RenderOptions()
_MIDDLE_C = Playing()


class Instance:
    """Get one from a `Session`. Any thread may use it. Failures raise `SidechainError` and change nothing.

    A change given `expected_generation` is refused if the whole patch has been replaced since that generation.
    """

    def __init__(self, link: Link, find: Callable[[str], tuple[PluginInfo, dict[str, Meaning]]]) -> None:
        self.link, self._find = link, find

    @property
    def name(self) -> str:
        return self.link.name

    def info(self) -> results.InstanceInfo:
        return self.link.call("describe_instance", results.InstanceInfo)

    # Parameters

    def list_params(
        self, filter: str = "", section: str | None = None, offset: int = 0, limit: int = MAX_ITEMS
    ) -> results.ParamList:
        return self.link.call(
            "list_params", results.ParamList, filter=filter, section=section, offset=offset, limit=limit
        )

    def get_param(self, id: str | int) -> results.Param:
        return self.link.call("get_param", results.Param, id=id)

    def describe_param(self, id: str | int) -> results.ParamDescription:
        return self.link.call("describe_param", results.ParamDescription, id=id)

    def set_param(
        self,
        id: str | int,
        real: float | None = None,
        *,
        text: str | None = None,
        normalized: float | None = None,
        choice: str | None = None,
        expected_generation: int | None = None,
    ) -> results.Param:
        return self.set_params([Write(id, real, text, normalized, choice)], expected_generation)[0]

    def set_params(self, writes: Sequence[Write], expected_generation: int | None = None) -> list[results.Param]:
        """In order, and all or nothing."""
        if not 0 < len(writes) <= MAX_ITEMS:
            raise SidechainError(f"Give 1 to {MAX_ITEMS} parameters.")
        return self.link.call("set_params", list[results.Param], writes=writes, expected_generation=expected_generation)

    # Renders

    def render_and_measure(
        self,
        stimulus: Stimulus = _USUAL_STIMULUS,
        options: RenderOptions = _USUAL_OPTIONS,
        progress: Progress = no_progress,
    ) -> results.Render:
        try:
            return self.link.call("render", results.Render, progress, stimulus=stimulus, options=options)
        finally:
            for pid in list(self.link.lost_pids) if options.output_file else ():
                paths.remove_drafts(paths.resolved(options.output_file or "").parent, pid)

    def tune_param(
        self, tuning: Tuning, stimulus: Stimulus = _USUAL_STIMULUS, progress: Progress = no_progress
    ) -> results.Tuned:
        return self.link.call("tune_param", results.Tuned, progress, stimulus=stimulus, tuning=tuning)

    def tune_params(
        self, tuning: JointTuning, stimulus: Stimulus = _USUAL_STIMULUS, progress: Progress = no_progress
    ) -> results.JointlyTuned:
        return self.link.call("tune_params", results.JointlyTuned, progress, stimulus=stimulus, tuning=tuning)

    def rank_params(
        self, ranking: Ranking, stimulus: Stimulus = _USUAL_STIMULUS, progress: Progress = no_progress
    ) -> results.Ranked:
        ranked, changes = self.link.call(
            "rank_params",
            tuple[results.Ranked, list[tuple[ParamKey, float]]],
            progress,
            stimulus=stimulus,
            asked=ranking,
        )
        semantics.remember_influences(ranked.measure, changes)
        return ranked

    # Live

    def play_note(self, playing: Playing = _MIDDLE_C, progress: Progress = no_progress) -> results.Played:
        """Returns as it starts to sound, unless `playing.wait`. It ends if this controller leaves."""
        return self.link.call("play_note", results.Played, progress, playing=playing, environment=desktop.environment())

    def all_notes_off(self, *, only_mine: bool = False) -> results.Silenced:
        """Silences everyone's notes and their tails. `only_mine` releases this controller's, which ring out."""
        return self.link.call("all_notes_off", results.Silenced, only_mine=only_mine)

    def show_editor(self, slot: str | None = None, *, generic: bool = False, close: bool = False) -> results.Editors:
        """Opens or closes the window of one plugin, or of each in the chain."""
        return self.link.call(
            "show_editor", results.Editors, slot=slot, generic=generic, close=close, environment=desktop.environment()
        )

    # Semantics

    def annotate_params(self, annotations: Sequence[Annotation]) -> list[results.ParamSemantics]:
        keys = self._keys([each.id for each in annotations])
        semantics.annotate(list(zip(keys, annotations, strict=True)), self._keys(None))
        annotated = {key.id for key in keys}
        return [param for param in self.get_semantic_map().params if param.id in annotated]

    def get_semantic_map(self) -> results.SemanticMap:
        slots = self.link.call("describe_plugins", list[tuple[str, Learned]])
        params = [param for prefix, learned in slots for param in semantics.semantics_of(learned, prefix)]
        return results.SemanticMap("+".join(learned.fingerprint for _, learned in slots), params)

    def forget_semantics(self, *, annotations_too: bool = True) -> None:
        semantics.forget(self.link.call("forget_meanings", list[str]), annotations_too=annotations_too)

    def _keys(self, ids: Sequence[str | int] | None) -> list[ParamKey]:
        return self.link.call("identify_params", list[ParamKey], ids=ids)

    # Patches

    def get_patch(self) -> Patch:
        """The whole chain and every plugin's state, as plain data."""
        return self.link.call("get_patch", Patch)

    def set_patch(
        self, patch: Patch, what: str = "load a patch", expected_generation: int | None = None
    ) -> results.Changes:
        """Makes the instance what `get_patch` gave, loading its plugins from wherever they are installed now."""
        loaded = {slot.plugin.uid: slot.plugin for slot in self.get_patch()}
        here = tuple(
            replace(slot, plugin=loaded.get(slot.plugin.uid) or self._installed(slot.plugin)) for slot in patch
        )
        return self.link.call(
            "set_patch", results.Changes, patch=here, what=what, expected_generation=expected_generation
        )

    def _installed(self, plugin: PluginInfo) -> PluginInfo:
        try:
            return self._find(plugin.uid)[0]
        except SidechainError as error:
            raise SidechainError(f"The patch needs {plugin.name} ({plugin.format}), which is not installed.") from error

    def save_state(self, name: str) -> results.SavedState:
        return saved.save(name, self.get_patch())

    def load_state(
        self, name: str, version: int | None = None, expected_generation: int | None = None
    ) -> results.Changes:
        return self.set_patch(saved.fetch(name, self._uids(), version), f"load {name}", expected_generation)

    def list_states(self) -> list[results.SavedState]:
        """The saved patches that fit, then the plugins' factory programs."""
        programs = self.link.call("list_programs", dict[str, list[str]])
        factory = [
            results.SavedState(name, "program", slot) for slot, names in programs.items() for name in names if name
        ]
        return saved.listed(self._uids()) + factory

    def diff_states(self, name: str, against: str | None = None) -> results.Changes:
        """From the saved patch `name` to another, or to the present one."""
        uids = self._uids()
        before, after = saved.fetch(name, uids), None if against is None else saved.fetch(against, uids)
        return self.link.call("diff_patches", results.Changes, before=before, after=after)

    def _uids(self) -> list[str]:
        return [slot.plugin.uid for slot in self.get_patch()]

    def save_preset(self, path: paths.StrPath, slot: str | None = None, *, overwrite: bool = False) -> Path:
        """A .vstpreset file, or for an LV2 plugin an .lv2 folder."""
        if (bundle := paths.resolved(path)).suffix.lower() == lv2_preset.SUFFIX:
            lv2_preset.write(bundle, self.link.call("get_lv2_state", bytes, slot=slot), overwrite=overwrite)
            return bundle
        file = paths.output_file(path, [vstpreset.SUFFIX, lv2_preset.SUFFIX], overwrite=overwrite)
        preset = self.link.call("get_preset", bytes, slot=slot)
        with paths.written_whole(file) as draft:
            draft.write_bytes(preset)
        return file

    def load_preset(
        self, path: paths.StrPath, slot: str | None = None, expected_generation: int | None = None
    ) -> results.Changes:
        file = paths.input_file(path)
        if file.stat().st_size > vstpreset.MAX_BYTES:
            raise SidechainError(f"{file} is over {vstpreset.MAX_BYTES >> 20} MB, the limit for a preset.")
        return self.link.call(
            "set_preset",
            results.Changes,
            preset=file.read_bytes(),
            name=file.name,
            slot=slot,
            expected_generation=expected_generation,
        )

    def load_program(
        self, program: str, slot: str | None = None, expected_generation: int | None = None
    ) -> results.Changes:
        return self.link.call(
            "set_program", results.Changes, program=program, slot=slot, expected_generation=expected_generation
        )

    def reset_init(self, expected_generation: int | None = None) -> results.Changes:
        return self.link.call("reset_init", results.Changes, expected_generation=expected_generation)

    def undo_patch(
        self, steps: int = 1, *, redo: bool = False, expected_generation: int | None = None
    ) -> results.Changes:
        direction: Literal["undo", "redo"] = "redo" if redo else "undo"
        return self.link.call(
            "undo", results.Changes, direction=direction, steps=steps, expected_generation=expected_generation
        )

    def edit_chain(self, edits: Sequence[ChainEdit], expected_generation: int | None = None) -> results.InstanceInfo:
        """In order, all or nothing, and one step to undo."""
        for edit in edits:
            if (edit.op == "add") != (edit.plugin is not None):
                raise SidechainError("The op add takes `plugin`; the others name a `slot`.")
        found = [(edit, *(self._find(edit.plugin) if edit.plugin is not None else (None, {}))) for edit in edits]
        if not edits:
            return self.info()
        return self.link.call("edit_chain", results.InstanceInfo, edits=found, expected_generation=expected_generation)

    # Sharing

    def acquire_lease(self, section: str | None = None, idle_s: float = DEFAULT_LEASE_IDLE_S) -> results.LeaseOutcome:
        return self.link.call("acquire_lease", results.LeaseOutcome, section=section, idle_s=idle_s)

    def release_lease(self, section: str | None = None) -> results.LeaseOutcome:
        return self.link.call("release_lease", results.LeaseOutcome, section=section)

    def get_leases(self) -> results.Sharing:
        return self.link.call("get_leases", results.Sharing)

    def poll_events(self, limit: int = 200) -> results.Events:
        return self.link.call("poll_events", results.Events, limit=limit)
