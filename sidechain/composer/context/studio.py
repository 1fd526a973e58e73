"""Parts, the sequencer and the master bus, as music code uses them. At the end they become a plan."""

import inspect
import itertools
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from supriya import SynthDef

from sidechain.composer import curves, plan
from sidechain.composer.context import desk, steps
from sidechain.composer.context.score import OWN_ROUTING, Score, Track, is_mapped, velocity_of
from sidechain.composer.context.synthdefs import prepared
from sidechain.composer.context.theory import Pitch, curve, m2h, pitches
from sidechain.composer.instruments import Instrument
from sidechain.composer.instruments.instrument import DEFAULT_AMP, TIMES
from sidechain.composer.instruments.sampler import Sampler
from sidechain.composer.plan import Brief, Curve, Node, Note, Pump
from sidechain.errors import SidechainError, unknown_name

Notes = Pitch | Iterable[Pitch] | None

MASTER_LIMITS = {
    "lufs": (-70, 0),
    "ceiling_db": (-60, 0),
    "fade_in_s": (0, 1e4),
    "fade_out_s": (0, 1e4),
    "reverb_s": (0.1, 60),
    "reverb_cutoff_hz": (200, 20_000),
    "echo_s": (0.01, desk.LONGEST_ECHO_S),
    "echo_feedback": (0, 0.98),
    "echo_cutoff_hz": (200, 20_000),
}
_GATE_SHARE = 0.9  # of its step, that a sequenced note is held


@dataclass(frozen=True)
class Plugin:
    """A loaded plugin instance, as an instrument."""

    name: str


def _within(name: str, value: float, lowest: float, highest: float) -> float:
    if isinstance(value, Curve) or not lowest <= value <= highest:
        raise SidechainError(f"{name} must be a number from {lowest:g} to {highest:g}, not {value!r:.40}.")
    return float(value)


def _gain_curve(gain_db: float | Curve) -> Curve:
    gains = gain_db if isinstance(gain_db, Curve) else Curve((0.0,), (float(gain_db),))
    for value in gains.values:
        _within("gain_db", value, -200, 60)
    return gains


class Part:
    """One channel of the mixer. Inside `with part:`, every note goes to it."""

    __slots__ = ("_studio", "channel", "random", "track")

    def __init__(self, studio: "Studio", track: Track) -> None:
        self._studio, self.track = studio, track
        self.channel = plan.Part(track.name, [], track.notes, _gain_curve(0))
        self.random = random.Random(f"{studio.brief.seed} {track.name}")

    def __enter__(self) -> Self:
        self._studio.score.open_tracks.append(self.track)
        return self

    def __exit__(self, *_: object) -> None:
        self._studio.score.open_tracks.pop()

    def play(self, *arguments: Any, **options: Any) -> Any:
        with self:
            return self._studio.play(*arguments, **options)

    def sequence(self, *arguments: Any, **options: Any) -> list[float]:
        with self:
            return self._studio.sequence(*arguments, **options)

    def effect(self, effect: str | Callable[..., Any], **controls: Any) -> Self:
        """Adds a built-in effect, or a function from the part's stereo signal and `controls` to a signal."""
        if isinstance(effect, str) and effect not in desk.EFFECTS:
            raise unknown_name("effect", effect, desk.EFFECTS)
        process = desk.EFFECTS[effect] if isinstance(effect, str) else effect
        _, *parameters = inspect.signature(process).parameters.values()
        defaults = {each.name: 0 if each.default is each.empty else each.default for each in parameters}
        score, synthdef = self._studio.score, desk.insert(process, defaults)
        node = Node(f"{self.track.name} effect {len(self.channel.effects)}")
        self.channel.effects += (score.at_the_tail(synthdef, node, controls),)
        self.track.routed |= prepared(synthdef).sharing > desk.INSERT_SHARING or any(map(is_mapped, controls.values()))
        return self


class Studio:
    def __init__(self, brief: Brief) -> None:
        self.brief, self.score = brief, Score(brief)
        self.tempo_bpm = 120.0
        self._parts: dict[str, Part] = {}
        self._master: dict[str, Any] = {"gain_db": _gain_curve(0)}
        self._pumps: list[tuple[Any, Sequence[Part] | None, Pump]] = []

    def tempo(self, bpm: float) -> None:
        self.tempo_bpm = _within("The tempo", bpm, 10, 1000)

    def beats(self, count: float = 1) -> float:
        return count * 60 / self.tempo_bpm

    def bars(self, count: float = 1) -> float:
        return self.beats(4 * count)

    def ramp(
        self, start: float, end: float, start_s: float = 0, end_s: float | None = None, exponential: bool = False
    ) -> Curve:
        return curve([(start_s, start), (self.brief.duration_s if end_s is None else end_s, end)], exponential)

    def part(
        self,
        name: str,
        *,
        gain_db: float | Curve | None = None,
        reverb: float | None = None,
        echo: float | None = None,
        through: str | None = None,
    ) -> Part:
        if not isinstance(name, str) or not 0 < len(name) <= 64 or not name.isprintable() or name == plan.RETURNS:
            raise SidechainError(f"A part's name is a text of 1 to 64 printable characters, and not {plan.RETURNS!r}.")
        part = self._part_of(self.score.track(name))
        part.track.is_named = True
        if gain_db is not None:
            part.channel.gain_db = _gain_curve(gain_db)
        if reverb is not None:
            part.channel.reverb = _within("reverb", reverb, 0, 4)
        if echo is not None:
            part.channel.echo = _within("echo", echo, 0, 4)
        if through is not None:
            part.channel.through = through.name if isinstance(through, Plugin) else str(through)
        return part

    def master(self, **settings: Any) -> None:
        for name, value in settings.items():
            if name == "gain_db":
                self._master[name] = _gain_curve(value)
            elif name not in MASTER_LIMITS:
                raise unknown_name("setting of master is named", name, ["gain_db", *MASTER_LIMITS])
            elif value is None and name in ("lufs", "ceiling_db"):
                self._master[name] = None
            else:
                self._master[name] = _within(name, value, *MASTER_LIMITS[name])

    def pump(self, by: Any, depth_db: float = 8, release_s: float = 0.25, parts: Sequence[Part] | None = None) -> None:
        """Ducks `parts`, or all others and the returns, at each note of a part or an instrument, or at given times."""
        shape = Pump((), _within("depth_db", abs(depth_db), 0, 120), _within("release_s", release_s, 0.01, 10))
        ducked = [parts] if isinstance(parts, Part | str) else parts
        ducked = ducked and [each if isinstance(each, Part) else self.part(each) for each in ducked]
        source = self.part(by) if isinstance(by, str) else by
        if not isinstance(source, Part | SynthDef):
            source = [_within("A time", each, 0, 1e6) for each in source]
        self._pumps.append((source, ducked, shape))

    def sampler(self, sample: str, root: Pitch = "C4") -> Sampler:
        found = self.score.sample(sample)
        if found is None:
            problem = unknown_name("sample", str(sample), (Path(each.path).name for each in self.brief.samples))
            raise SidechainError(f"{problem} Name each file in the call's `samples`.")
        return Sampler(Path(found.path).stem[:40], found, m2h(root))

    def play(
        self,
        instrument: SynthDef | Plugin,
        notes: Notes = None,
        start_s: float | None = None,
        length_s: float | None = None,
        *,
        strum_ms: float = 0,
        **controls: Any,
    ) -> Any:
        """A note or a chord. It returns the synth, or a list for a chord."""
        start_s = self.score.now_s() if start_s is None else start_s
        if length_s is not None:
            length_s = _within("length_s", length_s, 0, 1e6)
        synths = [
            self._note(instrument, note, start_s + index * strum_ms / 1000, length_s, controls)
            for index, note in enumerate([None] if notes is None else pitches(notes))
        ]
        return synths[0] if len(synths) == 1 else synths

    def sequence(
        self,
        instrument: SynthDef | Plugin,
        pattern: str,
        notes: str | Iterable[Notes] | None = None,
        start_s: float = 0,
        end_s: float | None = None,
        *,
        step_beats: float = 0.25,
        swing: float = 0,
        jitter_ms: float = 0,
        accent: float = 1.4,
        length_s: float | None = None,
        **controls: Any,
    ) -> list[float]:
        """Each hit takes the next of `notes`, and of any control given as a list. It returns the hits' times."""
        line: list[Any] = (
            [*pitches(notes)] if isinstance(notes, str) else [*notes] if isinstance(notes, Iterable) else []
        )
        rows = {name: list(value) for name, value in controls.items() if isinstance(value, list | tuple | np.ndarray)}
        if (isinstance(notes, Iterable) and not line) or not all(rows.values()):
            raise SidechainError("A list of notes or values cannot be empty.")
        self.score.frame_at(start_s)
        end_s = self.brief.duration_s if end_s is None else end_s
        seed = f"{self.brief.seed} {getattr(instrument, 'name', '')} {start_s}"
        feel: dict[str, Any] = {"swing": swing, "jitter_ms": jitter_ms, "accent": accent, "seed": seed}
        known = prepared(instrument).defaults if isinstance(instrument, SynthDef) else {"amp": (DEFAULT_AMP,)}
        level = next((name for name in ("amp", "amplitude") if name in known), None)
        if isinstance(instrument, Instrument):
            is_gated = instrument.is_held and not isinstance(instrument, Sampler) and "sustain" not in controls
        else:
            is_gated = "gate" in known or isinstance(instrument, Plugin)
        times_s = []
        for index, hit in enumerate(steps.hits(pattern, start_s, end_s, self.beats(step_beats), **feel)):
            given = controls | {name: row[index % len(row)] for name, row in rows.items()}
            if level and hit.strength != 1:
                given[level] = hit.strength * _at(given.get(level, known[level][0]), hit.start_s)
            gate_s = length_s or (hit.length_s * _GATE_SHARE if is_gated or hit.is_tied else None)
            played: Any = line[index % len(line)] if line else notes
            if played is not None or not line:
                self.play(instrument, played, hit.start_s, gate_s, **given)
                times_s.append(hit.start_s)
        return times_s

    def _note(
        self, instrument: Any, note: float | None, start_s: float, length_s: float | None, controls: dict[str, Any]
    ) -> Any:
        score = self.score
        track = score.open_tracks[-1] if score.open_tracks else None
        if isinstance(instrument, Plugin):
            return self._plugin_note(instrument, track, note, start_s, length_s, controls)
        known = prepared(instrument).defaults if isinstance(instrument, SynthDef) else {}
        if note is not None:
            controls = controls | {"frequency" if "frequency" in known else "freq": m2h(note)}
        if length_s is not None and isinstance(instrument, Instrument):
            times = score.checked(instrument, {name: controls[name] for name in TIMES if name in controls}, start_s)
            controls = controls | instrument.held_for(length_s, times)
        elif length_s is not None and "gate" not in known and "sustain" in known:
            controls = controls | {"sustain": length_s}
        elif length_s is not None and "gate" not in known and known:
            raise SidechainError(f"{instrument.name} needs a `gate` or `sustain` control to be given a length.")
        synth = score.start(instrument, start_s, controls, track, length_s=length_s)
        if length_s is not None and "gate" in known:
            with score.at(start_s + length_s):
                score.set_node(synth, gate=0)
        return synth

    def _plugin_note(
        self,
        plugin: Plugin,
        track: Track | None,
        note: float | None,
        start_s: float,
        length_s: float | None,
        controls: dict[str, Any],
    ) -> None:
        if unknown := controls.keys() - {"amp", "velocity"}:
            raise SidechainError(
                f"A plugin's note takes amp or velocity, not {min(unknown)}. Use set_param for others."
            )
        part = self.part(track.name if track else plugin.name)
        if part.channel.plugin not in (None, plugin.name):
            raise SidechainError(f"The part {part.track.name!r} is already played by {part.channel.plugin!r}.")
        part.channel.plugin = plugin.name
        self.score.count()
        start_s = self.score.frame_at(start_s) / self.brief.sample_rate
        velocity = velocity_of(_at(controls.get("amp", DEFAULT_AMP), start_s))
        velocity = round(_within("velocity", _at(controls.get("velocity", velocity), start_s), 1, 127))
        number = round(_within("A plugin's note", 60 if note is None else note, 0, 127))
        part.track.notes.append(Note(start_s, length_s or self.beats(), number, velocity))
        part.track.onsets.append((plugin.name, start_s))

    def _part_of(self, track: Track) -> Part:
        if track.name not in self._parts:
            self._parts[track.name] = Part(self, track)
        return self._parts[track.name]

    def finished(self) -> plan.Plan:
        warnings: list[str] = []
        pumps = [self._timed(by, ducked, shape, warnings) for by, ducked, shape in self._pumps]
        parts = [self._channel(track, warnings) for track in self._tracks()]
        for part in parts:
            part.pumps = tuple(pump for pump, ducks in pumps if ducks(part.name))
        settings = dict(self._master)
        controls = {"echo_s": min(self.beats(0.75), float(desk.LONGEST_ECHO_S))}
        controls |= {name: settings.pop(name) for name in list(settings) if name.startswith(("reverb", "echo"))}
        space = desk.space(any(part.reverb for part in parts), any(part.echo for part in parts))
        on_returns = tuple(pump for pump, ducks in pumps if ducks(""))
        master = plan.Master(space=self.score.at_the_tail(space, Node("space"), controls), pumps=on_returns, **settings)
        mixer = {str(each.name): plan.Definition(each.compile(), 0) for each in desk.mixer()}
        return plan.Plan(parts, master, self.score.definitions | mixer, self.tempo_bpm, warnings)

    def _timed(
        self, by: Any, ducked: Sequence[Part] | None, shape: Pump, warnings: list[str]
    ) -> tuple[Pump, Callable[[str], bool]]:
        times_s, sources = [] if isinstance(by, Part | SynthDef) else by, set()
        for track in self.score.tracks.values():
            for name, time_s in track.onsets:
                if (isinstance(by, Part) and track is by.track) or (isinstance(by, SynthDef) and name == by.name):
                    times_s.append(time_s)
                    sources.add(track.name)
                    track.is_named = True
        if not times_s:
            warnings.append("A pump does nothing: what it listens to has no notes.")
        pump = msgspec.structs.replace(shape, times_s=tuple(times_s))
        if ducked is None:
            return pump, lambda name: name not in sources
        return pump, {part.track.name for part in ducked}.__contains__

    def _tracks(self) -> list[Track]:
        """Where the code routes sound itself, all notes without a part share one, so that its effects hear them."""
        own = self.score.track(OWN_ROUTING)
        tracks = [track for track in self.score.tracks.values() if track is not own]
        loose = [track for track in tracks if not track.is_named]
        if own.routed or len(tracks) >= plan.MAX_PARTS:
            for track in loose:
                own.commands += track.commands
                own.notes += track.notes
                own.onsets += track.onsets
            tracks = [track for track in tracks if track.is_named]
        if len(tracks) >= plan.MAX_PARTS:
            raise SidechainError(f"A piece has fewer than {plan.MAX_PARTS} parts.")
        return [track for track in (*tracks, own) if track.is_named or track.commands]

    def _channel(self, track: Track, warnings: list[str]) -> plan.Part:
        channel = self._part_of(track).channel
        written = sorted(track.commands, key=lambda each: (each[1].frame, each[0]))
        if channel.plugin and (written or channel.effects):
            raise SidechainError(
                f"The part {track.name!r} is played by a plugin, so it can have neither other instruments nor effect()."
            )
        end = self.score.frame_at(self.brief.duration_s)
        channel.commands = list(itertools.takewhile(lambda each: each.frame < end, (each for _, each in written)))
        channel.notes = sorted((note for note in track.notes if self.score.frame_at(note.start_s) < end), key=_start)
        channel.routed = track.routed
        if late := sum(self.score.frame_at(time_s) >= end for _, time_s in track.onsets):
            warnings.append(f"{late} of the notes of {track.name!r} start after the end, and are left out.")
        return channel


def _start(note: Note) -> float:
    return note.start_s


def _at(value: Any, time_s: float) -> Any:
    return curves.value_at(value, time_s) if isinstance(value, Curve) else value
