"""An instrument is a SynthDef that is built when first needed, and knows how long its notes last.

Its own function gives only the tone. The envelope that ends the note, the level and the panning are added here.
"""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from supriya import SynthDef, SynthDefBuilder

from sidechain.composer.instruments.dsp import Signal, envelope, placed, ug

Voice = SimpleNamespace
"""A note's controls as signals."""
Tone = Callable[[Voice], Signal]

DEFAULT_AMP = 0.3
TIMES = ("attack", "sustain", "release", "decay")
UNDAMPED_S = 600.0
_SHORTEST_S = 0.001
_ALWAYS_FREE = ("amp", "pan", "cutoff", "resonance")


class Instrument(SynthDef):
    name: str

    def __init__(
        self,
        tone: Tone,
        family: str,
        defaults: Mapping[str, float],
        *,
        trim_db: float = 0,
        is_held: bool,
        bends: bool = False,
        drum_note: int | None = None,
    ) -> None:
        self._name, self._tone, self._trim_db = tone.__name__, tone, trim_db
        self.family, self.about, self.is_held, self.drum_note = family, tone.__doc__ or "", is_held, drum_note
        self.defaults = {name: float(value) for name, value in defaults.items()}
        free = [name for name in defaults if name not in TIMES] if is_held else [*_ALWAYS_FREE, *["freq"] * bends]
        self.fixed = frozenset(defaults) - set(free)
        """The controls that are read once, as the note starts."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("_ugens", "_constants", "_controls", "_parameters", "_compiled_graph"):
            raise AttributeError(f"The instrument {self._name} has no attribute {name!r}.")
        SynthDef.__init__(self, self._build().ugens, self._name)
        return getattr(self, name)

    def __repr__(self) -> str:
        return f"<instrument {self.name}>"

    def completed(self, controls: dict[str, Any]) -> dict[str, Any]:
        """`controls` with any that the instrument itself must give the engine."""
        return controls

    def held_for(self, length_s: float, controls: Mapping[str, Any]) -> dict[str, float]:
        """The controls that make the release start after `length_s`."""
        if not self.is_held:
            return {"sustain": length_s}
        attack = min(controls.get("attack", self.defaults["attack"]), length_s)
        return {"attack": attack, "sustain": length_s - attack}

    def lengths_s(self, controls: Mapping[str, Any]) -> tuple[float, float]:
        """Until the release starts, and until the voice is freed."""
        attack, sustain, release, decay = (controls.get(name, self.defaults.get(name, 0)) for name in TIMES)
        gate = attack + sustain if self.is_held else min(sustain, decay)
        return gate, gate + release + 3 * _SHORTEST_S

    def _build(self) -> SynthDef:
        builder = SynthDefBuilder()
        voice = Voice()
        for name, value in (self.defaults | {"out": 0.0}).items():
            rate = "scalar" if name in self.fixed or name == "out" else "control"
            setattr(voice, name, builder.add_parameter(name=name, value=value, rate=rate))
        with builder:
            voice.level = self._envelope(voice)
            gain = voice.amp * 10 ** (self._trim_db / 20)
            ug.OffsetOut.ar(bus=voice.out, source=placed(self._tone(voice) * voice.level, voice.pan, gain))
        return builder.build(self._name)

    def _envelope(self, voice: Voice) -> Signal:
        release = voice.release.max(_SHORTEST_S)
        if self.is_held:
            times = [voice.attack.max(_SHORTEST_S), voice.sustain, release]
            return envelope([0, 1, 1, 0], times, ["sine", "linear", -3.5], frees=True)
        return envelope([1, 1, 0], [voice.sustain.min(voice.decay), release], ["linear", "sine"], frees=True)


def held(family: str, trim_db: float, **controls: float) -> Callable[[Tone], Instrument]:
    """A note that rises for `attack`, holds for `sustain` and dies over `release`, all in seconds."""
    defaults = _with_pitch_first({"attack": 0.01, "sustain": 1.0, "release": 0.3} | controls)
    return lambda tone: Instrument(tone, family, defaults, trim_db=trim_db, is_held=True)


def struck(
    family: str, trim_db: float, *, bends: bool = False, drum_note: int | None = None, **controls: float
) -> Callable[[Tone], Instrument]:
    """A note that falls by 60 dB over `decay`, unless it is damped after `sustain`."""
    defaults = _with_pitch_first({"decay": controls["decay"], "sustain": UNDAMPED_S, "release": 0.05} | controls)
    return lambda tone: Instrument(
        tone, family, defaults, trim_db=trim_db, is_held=False, bends=bends, drum_note=drum_note
    )


def _with_pitch_first(controls: dict[str, float]) -> dict[str, float]:
    return ({"freq": controls["freq"]} if "freq" in controls else {}) | {"amp": DEFAULT_AMP, "pan": 0.0} | controls
