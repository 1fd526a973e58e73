"""Readies any SynthDef for the engine, and finds out whether its notes can be rendered apart from all others."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from supriya import CalculationRate, SynthDef

from sidechain.composer.instruments.dsp import ug
from sidechain.composer.plan import Definition

_BUS_READERS = {"In", "InFeedback", "InTrig", "LagIn", "AudioControl", "ReplaceOut", "XOut"}
_SHARING = {*_BUS_READERS, "Free", "Pause", "NumRunningSynths", "NodeID", "RandID"}
_WRITERS = {"Out", "OffsetOut"}
_FREE_SELF = 2


@dataclass(frozen=True)
class Prepared:
    name: str
    """Unique to its content."""
    definition: Definition
    defaults: Mapping[str, tuple[float, ...]]
    sharing: int
    """How often it reads a bus, uses a buffer or acts on other nodes."""
    outputs: tuple[str | float, ...]
    """The bus of each output: a number, or the name of a control."""
    ends: bool
    """It can free itself."""

    def stands_alone(self, controls: Mapping[str, object]) -> bool:
        buses = (controls.get(each, self.defaults[each][0]) if isinstance(each, str) else each for each in self.outputs)
        return not self.sharing and all(bus in (0, 1) for bus in buses)


@cache
def prepared(synthdef: SynthDef) -> Prepared:
    ugens: list[Any] = list(synthdef.ugens)
    kinds = [type(ugen).__name__ for ugen in ugens]
    names = {index: name for name, (_, index) in synthdef.parameters.items()}
    sharing, outputs = sum(kind in _SHARING for kind in kinds), []
    ends = "FreeSelf" in kinds or "FreeSelfWhenDone" in kinds
    for ugen in ugens:
        inputs = dict(zip(ugen._input_keys, ugen.inputs, strict=False))
        action = inputs.get("done_action", 0.0)
        ends |= not isinstance(action, float) or action >= _FREE_SELF
        sharing += not isinstance(action, float) or action > _FREE_SELF
        sharing += any("buf" in str(key) and not _is(value, ug.LocalBuf) for key, value in inputs.items())
        if type(ugen).__name__ in _WRITERS:
            bus = inputs["bus"]
            if _is(bus, ug.core.Control):
                bus = names.get(bus.ugen.special_index + bus.index)
            sharing += not isinstance(bus, str | float) or ugen.calculation_rate != CalculationRate.AUDIO
            outputs += [bus] if isinstance(bus, str | float) else []
    # `Out` would move the onset to a block's edge. `OffsetOut` would delay what is read from another synth.
    reads_audio = any(type(each).__name__ in _BUS_READERS and _is_audio(each) for each in ugens)
    if not reads_audio:
        ugens = [_exact(each) if type(each) is ug.Out and _is_audio(each) else each for each in ugens]
    seeded = _seeded(ugens)
    digest = hashlib.sha256(SynthDef(seeded, "_").compile()).hexdigest()[:12]
    name = f"{(synthdef.name or 'synth').encode('ascii', 'replace').decode()[:40]}.{digest}"
    definition = Definition(SynthDef(seeded, name).compile(), sum(map(_weight, ugens)))
    defaults = {key: parameter.value for key, (parameter, _) in synthdef.parameters.items()}
    return Prepared(name, definition, defaults, sharing, tuple(outputs), ends)


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, ug.OutputProxy) and isinstance(value.ugen, kind)


def _is_audio(ugen: Any) -> bool:
    return bool(ugen.calculation_rate == CalculationRate.AUDIO)


def _weight(ugen: Any) -> int:
    """Arithmetic is done in vectors and costs little. A bank of resonators costs by its size."""
    if not _is_audio(ugen) or isinstance(ugen, ug.BinaryOpUGen):
        return int(ugen.calculation_rate != CalculationRate.SCALAR)
    return 12 + len(ugen.inputs) * (type(ugen).__name__ == "Klank")


def _exact(out: Any) -> Any:
    twin = object.__new__(ug.OffsetOut)
    twin.__dict__.update(out.__dict__)
    return twin


def _seeded(ugens: list[Any]) -> list[Any]:
    """With a random generator of its own, chosen and seeded before anything draws from it."""
    controls = [ugen for ugen in ugens if isinstance(ugen, ug.core.Control)]
    seeding = ug.core.Control(
        parameters=[ug.Parameter(name=name, value=0, rate="scalar") for name in ("_generator", "_seed")],
        calculation_rate=CalculationRate.SCALAR,
        special_index=sum(map(len, controls)),
    )
    choose = ug.RandID(calculation_rate=CalculationRate.SCALAR, rand_id=seeding[0])
    seed = ug.RandSeed(calculation_rate=CalculationRate.SCALAR, trigger=1, seed=seeding[1])
    return [*controls, seeding, choose, seed, *(ugen for ugen in ugens if not isinstance(ugen, ug.core.Control))]
