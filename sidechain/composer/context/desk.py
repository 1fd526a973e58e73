"""The mixer's own SynthDefs, and the effects that can go on a part."""

import math
from collections.abc import Callable
from functools import cache

from supriya import SynthDef, SynthDefBuilder, synthdef

from sidechain.composer.instruments import dsp
from sidechain.composer.instruments.dsp import Signal, stereo, total, ug
from sidechain.composer.plan import BLOCK_FRAMES

LONGEST_ECHO_S = 4
INSERT_SHARING = 2
"""The In and ReplaceOut that every effect has."""
_ENDLESS = 1e9
_DIFFUSERS_S = (0.0047, 0.0073, 0.0113, 0.0167)
_LINES_S = (0.0431, 0.0523, 0.0617, 0.0733, 0.0859, 0.0997, 0.1163, 0.1327)


def _taken(bus: Signal, zero: Signal) -> Signal:
    """Reads two buses and clears them. Multiplying by a control keeps the clearing after the reading."""
    signal = stereo(*ug.In.ar(bus=bus, channel_count=2))
    ug.ReplaceOut.ar(bus=bus, source=signal * zero)
    return signal


def _strip(
    restart: Signal = 0,
    source: Signal = 0,
    out: Signal = 0,
    sends: Signal = 0,
    reverb: Signal = 0,
    echo: Signal = 0,
    fader: Signal = 0,
    duck: Signal = 0,
    zero: Signal = 0,
) -> None:
    block = ug.Phasor.ar(trigger=restart, rate=1 / BLOCK_FRAMES, stop=_ENDLESS)

    def gain(buffer: Signal) -> Signal:
        return ug.BufRd.ar(buffer_id=buffer, phase=block, loop=0, interpolation=2)

    faded = _taken(source, zero) * gain(fader)
    ug.Out.ar(bus=sends, source=(faded[0] + faded[1]) * stereo(reverb * 0.5, echo * 0.5))
    ug.Out.ar(bus=out, source=faded * gain(duck))


def _move(source: Signal = 0, out: Signal = 0, zero: Signal = 0) -> None:
    ug.ReplaceOut.ar(bus=out, source=_taken(source, zero))


def _follow(restart: Signal = 0, curve: Signal = 0, out: Signal = 0) -> None:
    block = ug.Phasor.kr(trigger=restart, rate=1, stop=_ENDLESS)
    ug.ReplaceOut.kr(bus=out, source=ug.BufRd.kr(buffer_id=curve, phase=block, loop=0, interpolation=1))


def _speakers(gate: Signal = 1, level: Signal = 1, ceiling: Signal = 1) -> None:
    """Ends a live piece's chain. The clip is for ears: it holds whatever a blown-up filter does to the limiter."""
    signal = ug.Sanitize.ar(source=ug.In.ar(bus=0, channel_count=2)).clip2(1000) * level
    limited = ug.Limiter.ar(source=signal, level=ceiling, duration=0.005).clip2(ceiling)
    ug.ReplaceOut.ar(bus=0, source=limited * ug.Lag.kr(source=gate, lag_time=0.03))


def _tape(buffer: Signal = 0) -> None:
    ug.OffsetOut.ar(bus=0, source=ug.PlayBuf.ar(channel_count=2, buffer_id=buffer, done_action=2))


@cache
def mixer() -> list[SynthDef]:
    restartable, plain = synthdef("tr"), synthdef()
    return [restartable(_strip), restartable(_follow), plain(_move), plain(_speakers), plain(_tape)]


def _hadamard(lines: list[Signal]) -> list[Signal]:
    if len(lines) == 1:
        return lines
    pairs = list(zip(_hadamard(lines[::2]), _hadamard(lines[1::2]), strict=True))
    return [a + b for a, b in pairs] + [a - b for a, b in pairs]


def _delayed(signal: Signal, most_s: float, time_s: Signal, *, moving: bool = False) -> Signal:
    """For a feedback loop, which itself takes a block."""
    line = ug.DelayL if moving else ug.DelayN
    return line.ar(source=signal, maximum_delay_time=most_s, delay_time=time_s - ug.ControlDur.ir())


def _reverb(source: Signal, returning: list[Signal], decay_s: Signal, cutoff_hz: Signal) -> tuple[Signal, list[Signal]]:
    """Eight delay lines that feed each other. Two of them waver, so that no mode rings."""
    source = dsp.lowpass(dsp.highpass(source, 140), cutoff_hz * 1.6)
    for time_s in _DIFFUSERS_S:
        source = ug.AllpassN.ar(source=source, maximum_delay_time=time_s, delay_time=time_s, decay_time=time_s * 16)
    lines = []
    for index, (time_s, signal) in enumerate(zip(_LINES_S, returning, strict=True)):
        waver = dsp.lfo(0.31 + 0.07 * index) * 0.0005 if index in (2, 5) else 0
        fed = signal + source if index % 3 else signal - source
        lines.append(_delayed(fed, 0.14, waver + time_s, moving=index in (2, 5)))
    # A one-zero low-pass on each line, deeper on the longer ones, halves the decay time at the cutoff.
    bend = 2 * (1 - (cutoff_hz * (2 * math.pi) / ug.SampleRate.ir()).min(math.pi).cos())
    damped = []
    for time_s, line in zip(_LINES_S, lines, strict=True):
        gain = 0.001 ** (time_s / decay_s)
        depth = 0.5 - (0.25 - (1 - gain.squared()) / bend).max(0).sqrt()
        damped.append(ug.OneZero.ar(source=line, coefficient=depth) * (gain * len(lines) ** -0.5))
    left, right = (total(lines[side::4]) - total(lines[side + 2 :: 4]) for side in (0, 1))
    return dsp.narrowed(stereo(left, right), 0.9) * (0.62 / decay_s.max(1).sqrt()), _hadamard(damped)


@cache
def space(has_reverb: bool, has_echo: bool) -> SynthDef:
    """Reads the reverb's send and the echo's, each mono, and adds their stereo returns to `out`."""

    def _space(
        sends: Signal = 0,
        out: Signal = 0,
        reverb_s: Signal = 2,
        reverb_cutoff_hz: Signal = 5000,
        echo_s: Signal = 0.375,
        echo_feedback: Signal = 0.4,
        echo_cutoff_hz: Signal = 3000,
    ) -> None:
        to_reverb, to_echo = ug.In.ar(bus=sends, channel_count=2)
        returning = list(ug.LocalIn.ar(channel_count=max(2, 2 * has_echo + len(_LINES_S) * has_reverb)))
        returns, looping = [], []
        if has_echo:
            left, right, *returning = returning
            fed = dsp.lowpass(dsp.highpass(to_echo + right * echo_feedback, 160), echo_cutoff_hz)
            looping += [_delayed(each, LONGEST_ECHO_S, echo_s) for each in (fed, left * echo_feedback)]
            # Each repeat leans to one side without leaving the other.
            returns.append(dsp.narrowed(stereo(left, right), 0.5) * 2)
            to_reverb = to_reverb + (left + right) * 0.25
        if has_reverb:
            wet, lines = _reverb(to_reverb, returning, reverb_s, reverb_cutoff_hz)
            returns.append(wet)
            looping += lines
        ug.LocalOut.ar(source=looping or returning)
        ug.Out.ar(bus=out, source=total(returns or [stereo(to_reverb, to_echo)]))

    return synthdef(*["ir"] * 7)(_space)


def lowpass(signal: Signal, cutoff: Signal = 1000, resonance: Signal = 0.1) -> Signal:
    return dsp.lowpass(signal, cutoff, resonance)


def highpass(signal: Signal, cutoff: Signal = 200) -> Signal:
    return dsp.highpass(signal, cutoff)


def saturate(signal: Signal, drive_db: Signal = 12) -> Signal:
    gain = drive_db.db_to_amplitude()
    return (signal * gain).tanh() / gain.sqrt()


def chorus(signal: Signal, rate: Signal = 0.6, mix: Signal = 0.4) -> Signal:
    times_s = stereo(dsp.lfo(rate), dsp.lfo(rate * 1.13, 2)) * 0.002 + 0.012
    return signal * (1 - mix * 0.5) + ug.DelayC.ar(source=signal, maximum_delay_time=0.02, delay_time=times_s) * mix


def tape(signal: Signal, wow: Signal = 0.5, cutoff: Signal = 5000) -> Signal:
    time_s = ((dsp.lfo(0.55) + 1) * 0.0022 + (dsp.lfo(6.3) + 1) * 0.00005) * wow.max(0).min(2) + 0.0001
    worn = ug.DelayC.ar(source=signal, maximum_delay_time=0.01, delay_time=time_s)
    return dsp.lowpass((worn * 1.5).tanh() / 1.5, cutoff)


EFFECTS: dict[str, Callable[..., Signal]] = {
    each.__name__: each for each in (lowpass, highpass, saturate, chorus, tape)
}


def insert(process: Callable[..., Signal], controls: dict[str, float]) -> SynthDef:
    """A SynthDef that replaces buses 0 and 1 with `process(signal, **controls)`."""
    builder = SynthDefBuilder()
    signals = {name: builder.add_parameter(name=name, value=value) for name, value in controls.items()}
    with builder:
        changed = process(stereo(*ug.In.ar(bus=0, channel_count=2)), **signals)
        channels = list(changed) if isinstance(changed, ug.UGenOperable | list | tuple) else []
        if len(channels) not in (1, 2):
            raise ValueError("An effect must return a signal of one or two channels.")
        ug.ReplaceOut.ar(bus=0, source=[channels[0], channels[-1]])
    return builder.build("effect")
