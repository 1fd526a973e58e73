"""Hosted plugins on the timeline: applied for good, kept as a chain, or playing a MIDI file."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta, field
from msgspec.structs import replace

from sidechain import paths
from sidechain.editor.draft import Draft
from sidechain.editor.model import Chain, Track
from sidechain.editor.ops.operation import Name
from sidechain.editor.ops.processing import Target, rework
from sidechain.editor.selection import Arguments, Time, seconds
from sidechain.editor.snapshot import Snapshot, TrackName
from sidechain.effects import Result
from sidechain.errors import SidechainError
from sidechain.plugins.requests import ChainEdit, Write
from sidechain.progress import Progress

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance

BUNDLED_SYNTH = "Sidechain Synth"
_MOST_SHOWN = 24
_EXCERPT_S, _EXCERPTS_TRIED = 15, 8


class PluginSetting(Arguments, frozen=True, kw_only=True):
    plugin: Annotated[str | None, Meta(description="Name, path or id")] = None
    job: Annotated[Name | None, Meta(description='Instead: picks an installed one for "reverb", "eq"...')] = None
    params: Annotated[
        dict[str, float | str | bool] | list[Write],
        Meta(description='By id or label: a number in its unit, or text such as "1.2 kHz"'),
    ] = field(default_factory=dict)
    program: Annotated[Name | None, Meta(description="A factory preset, loaded before params")] = None
    bypass: bool = False


Plugins = Annotated[
    list[PluginSetting], Meta(description="In order, each {plugin or job, params, program, bypass}", max_length=64)
]


@contextmanager
def _built(draft: Draft, settings: Sequence[PluginSetting]) -> Iterator["Instance"]:
    names = [_plugin_of(draft, each) for each in settings]
    with draft.rack.borrowed(names[0], draft.progress) as instance:
        for number, setting in enumerate(settings):
            if number:  # one at a time: the first plugin's labels have no prefix to tell them from the others'
                instance.edit_chain([ChainEdit("add", names[number])])
            slot = instance.get_patch()[-1]
            if slot.plugin.kind != "effect":
                raise SidechainError(f"{slot.plugin.name} is an instrument. To play it, import a MIDI file.")
            if setting.program is not None:
                instance.load_program(setting.program, slot.key)
            if writes := _writes(setting, slot.prefix):
                shown = [
                    f"{each.label} = {each.text}{' (the nearest that it has)' * bool(each.clamped)}"
                    for each in instance.set_params(writes)
                ]
                draft.notes.append(f"{slot.plugin.name}: {', '.join(shown[:_MOST_SHOWN])}")
            if setting.bypass:
                instance.edit_chain([ChainEdit("bypass", slot=slot.key)])
        yield instance


def _plugin_of(draft: Draft, setting: PluginSetting) -> str:
    from sidechain.effects.hosted import suggestions

    if (setting.plugin is None) == (setting.job is None):
        raise SidechainError("Give each plugin either `plugin` or `job`.")
    if setting.job is None:
        return setting.plugin or ""
    found = suggestions(setting.job, draft.rack.session.list_plugins(progress=draft.progress).plugins)
    if not found:
        raise SidechainError(f"No installed plugin is for {setting.job!r}. list_operations shows the built-in effects.")
    draft.notes.append(
        f"For {setting.job}: {found[0].name}. Others: {', '.join(each.name for each in found[1:6]) or 'none'}."
    )
    return found[0].id


def _writes(setting: PluginSetting, prefix: str) -> list[Write]:
    if isinstance(setting.params, list):
        return [
            Write(f"{prefix}{each.id}", each.real, each.text, each.normalized, each.choice) for each in setting.params
        ]
    return [
        Write(prefix + name, normalized=float(value))
        if isinstance(value, bool)
        else Write(prefix + name, text=value)
        if isinstance(value, str)
        else Write(prefix + name, real=value)
        for name, value in setting.params.items()
    ]


class ApplyPlugins(Target, frozen=True, kw_only=True):
    """Applies hosted plugins for good, with latency compensated: a list of them, or a loaded instance as it is set."""

    plugins: Plugins = field(default_factory=list)
    instance: Name | None = None

    def run(self, draft: Draft) -> None:
        if bool(self.plugins) == (self.instance is not None):
            raise SidechainError("Give either `plugins` or `instance`.")
        if self.instance is not None:
            self._apply(draft, draft.rack.session.instance(self.instance))
        else:
            with _built(draft, self.plugins) as instance:
                self._apply(draft, instance)

    def _apply(self, draft: Draft, instance: "Instance") -> None:
        from sidechain.effects.hosted import through

        def process(track: Track, start: int, end: int, progress: Progress) -> Result:
            signal, control = draft.signal(track).part(start, end), self.control(draft, track, start, end)
            result = through(instance, signal, sidechain=control, progress=progress)
            if result.output.channels > track.channels:
                result.notes.append("The plugin's stereo output was mixed to mono. Use set_channels first to keep it.")
            return result

        rework(draft, self, process)


class SetChain(Arguments, frozen=True, kw_only=True):
    """Replaces the adjustable chain of hosted plugins on a track or the master. No plugins takes it off."""

    track: Annotated[TrackName | None, Meta(description="Default: the master")] = None
    plugins: Plugins = field(default_factory=list)
    instance: Annotated[Name | None, Meta(description="Instead: a copy of this loaded instance")] = None

    def run(self, draft: Draft) -> None:
        index, file = chain_owner(draft, self.track), None
        if self.instance is not None:
            if self.plugins:
                raise SidechainError("Give either `plugins` or `instance`.")
            file = draft.rack.stored(draft.rack.session.instance(self.instance))
        elif self.plugins:
            with _built(draft, self.plugins) as instance:
                file = draft.rack.stored(instance)
        chain = None if file is None else Chain(secrets.token_hex(8), file)
        if index is None:
            draft.change(chain=chain)
        else:
            draft.change_track(index, chain=chain)


def chain_owner(view: Snapshot, track: TrackName | None) -> int | None:
    """A track's index, or None for the master."""
    is_master = isinstance(track, str) and track.strip().casefold() == "master"
    if track is None or (is_master and all(each.name.casefold() != "master" for each in view.state.tracks)):
        return None
    return view.index(track)


def chain_input(view: Snapshot, track: TrackName | None, progress: Progress) -> Path | None:
    """A file of the loudest stretch that the chain is fed, to measure and tune it on."""
    from sidechain.effects.hosted import write_signal

    index, state = chain_owner(view, track), view.state
    chain = state.chain if index is None else state.tracks[index].chain
    try:
        dry = Snapshot(replace(state, chain=None), view.folder, view.rack)
        signal = dry.mix(progress=progress) if index is None else view.signal(state.tracks[index])
    except SidechainError:  # nothing is heard yet
        return None
    if chain is None or not signal.frames:
        return None
    frames = min(signal.frames, _EXCERPT_S * signal.sample_rate)
    starts = np.unique(np.linspace(0, signal.frames - frames, _EXCERPTS_TRIED).astype(int)).tolist()
    start = max(starts, key=lambda at: sum(float(np.vdot(each, each)) for each in signal.blocks(at, at + frames)))
    file, wanted = view.rack.scratch_file(chain.id), {view.rack.scratch_file(each.id) for each in state.chains}
    for old in set(file.parent.iterdir()) - wanted:
        old.unlink(missing_ok=True)
    return Path(write_signal(file, signal.part(start, start + frames)))


class ImportMidi(Arguments, frozen=True, kw_only=True):
    """Plays a MIDI file on a hosted instrument, to a new track."""

    path: str
    instrument: Annotated[str, Meta(description="A loaded instance, or a plugin")] = BUNDLED_SYNTH
    name: Name | None = None
    start_s: Time = 0.0

    def run(self, draft: Draft) -> None:
        from sidechain.effects.hosted import played

        file, start_s = paths.input_file(self.path), seconds(self.start_s, draft.state, draft.state.tracks)
        try:
            loaded = draft.rack.session.instance(self.instrument)
        except SidechainError:
            with draft.rack.borrowed(self.instrument, draft.progress) as instance:
                result = played(instance, str(file), draft.state.sample_rate, draft.progress)
        else:
            result = played(loaded, str(file), draft.state.sample_rate, draft.progress)
        draft.add_signal(result.output, self.name or file.stem, start_s)
        draft.notes += result.notes
