"""The pieces that instruments and effects are made of. A list of two signals is stereo."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import supriya.ugens

ug: Any = supriya.ugens  # their methods are made at run time, and any of them may return several channels
Signal = Any

_SIXTY_DB = math.log(1000)


@supriya.ugens.ugen(ar=True)
class Klank(supriya.ugens.UGen):
    """The engine's bank of resonators. supriya's own wrapper takes no signals among the partials."""

    source = supriya.ugens.param()
    frequency_scale = supriya.ugens.param(1)
    frequency_offset = supriya.ugens.param(0)
    decay_scale = supriya.ugens.param(1)
    partials = supriya.ugens.param(unexpanded=True)


def stereo(left: Signal, right: Signal) -> Signal:
    return ug.UGenVector(left, right)


def total(signals: Iterable[Signal]) -> Signal:
    first, *rest = signals
    return sum(rest, first)


def placed(signal: Signal, pan: Signal, gain: Signal) -> Signal:
    if isinstance(signal, ug.UGenVector) and len(signal) == 2:
        return ug.Balance2.ar(left=signal[0], right=signal[1], position=pan, level=gain)
    return ug.Pan2.ar(source=signal, position=pan, level=gain)


def narrowed(signal: Signal, width: Signal) -> Signal:
    """A width of 0 is mono, and 1 leaves it as it is."""
    middle, side = (signal[0] + signal[1]) * 0.5, (signal[0] - signal[1]) * (width * 0.5)
    return stereo(middle + side, middle - side)


def envelope(
    levels: Sequence[Signal], times: Sequence[Signal], curves: Signal, *, frees: bool = False, slow: bool = False
) -> Signal:
    """`slow` works it out once a block, which is enough for a filter."""
    shape = ug.Envelope(amplitudes=levels, durations=times, curves=curves)
    return (ug.EnvGen.kr if slow else ug.EnvGen.ar)(envelope=shape, done_action=2 * frees)


def fall(time: Signal, attack: float = 0.0003) -> Signal:
    """From 1, down by 60 dB in `time`, and to nothing in twice that."""
    return envelope([0, 1, 0], [attack, time * 2], ["linear", -2 * _SIXTY_DB])


def contact() -> Signal:
    """Rises smoothly to 1 while a beater touches."""
    return envelope([0, 1], [0.002], "sine")


def slow_fall(time: Signal) -> Signal:
    return envelope([1, 0], [time * 2], -2 * _SIXTY_DB, slow=True)


def rise(time: Signal) -> Signal:
    return ug.Line.kr(start=0, stop=1, duration=time)


def sine(hz: Signal, phase: Signal = 0) -> Signal:
    return ug.SinOsc.ar(frequency=hz, phase=phase)


def saw(hz: Signal) -> Signal:
    return ug.Saw.ar(frequency=hz)


def pulse(hz: Signal, width: Signal = 0.5) -> Signal:
    return ug.Pulse.ar(frequency=hz, width=width)


def noise() -> Signal:
    return ug.WhiteNoise.ar()


def wide_noise() -> Signal:
    return stereo(noise(), noise())


def chance(low: float, high: float) -> Signal:
    """A number drawn for each note."""
    return ug.Rand.ir(minimum=low, maximum=high)


def wander(hz: Signal) -> Signal:
    return ug.LFNoise1.kr(frequency=hz)


def lfo(hz: Signal, phase: Signal = 0) -> Signal:
    return ug.SinOsc.kr(frequency=hz, phase=phase)


def cents(amount: Signal) -> Signal:
    """The frequency ratio, for amounts up to about a semitone."""
    return amount * (math.log(2) / 1200) + 1


def sung(hz: Signal, vibrato_cents: Signal, rate_hz: float = 5.3, drift_cents: float = 4) -> Signal:
    """A player's pitch: its own vibrato, which comes in after the start, and a slow drift."""
    vibrato = lfo(chance(0.9, 1.1) * rate_hz, chance(0, 2 * math.pi)) * rise(0.6) * vibrato_cents
    return hz * cents(vibrato + wander(2.5) * drift_cents)


def section(hz: Signal, players: int, detune_cents: Signal, vibrato_cents: Signal = None) -> Signal:
    """Saws tuned evenly about `hz`, half on the left and half on the right."""
    offsets = [(2 * each / (players - 1) - 1) for each in range(players)]
    pitches = [hz * cents(detune_cents * math.copysign(abs(each) ** 1.3, each)) for each in offsets]
    saws = [
        saw(each * cents(wander(0.7) * 2) if vibrato_cents is None else sung(each, vibrato_cents)) for each in pitches
    ]
    # Sharp and flat players on each side, so that neither is out of tune, and unequal, so that beats do not cancel.
    sides = []
    for side in (0, 1):
        levels = {place: 1 - 0.45 * (place % 2) for place in range(players) if place.bit_count() % 2 == side}
        sides.append(
            total(saws[place] * (level * 0.7 / math.hypot(*levels.values())) for place, level in levels.items())
        )
    return narrowed(stereo(*sides), 0.7)


def audible(hz: Signal) -> Signal:
    """A frequency at which a filter is stable."""
    highest = ug.SampleRate.ir() * 0.45
    return highest.min(hz) if isinstance(hz, int | float) else hz.max(20).min(highest)


def lowpass(signal: Signal, hz: Signal, resonance: Signal = None) -> Signal:
    """12 dB an octave; `resonance` from 0 to 1."""
    if resonance is None:
        return ug.LPF.ar(source=signal, frequency=audible(hz))
    return ug.RLPF.ar(source=signal, frequency=audible(hz), reciprocal_of_q=(1.2 - resonance * 1.12).max(0.08))


def ladder(signal: Signal, hz: Signal, resonance: Signal) -> Signal:
    """24 dB an octave, with the bass that resonance takes put back."""
    feedback = resonance.max(0).min(1) * 3.7
    return ug.MoogFF.ar(source=signal, frequency=audible(hz), gain=feedback) * (feedback * 0.6 + 1)


def highpass(signal: Signal, hz: Signal) -> Signal:
    return ug.HPF.ar(source=signal, frequency=audible(hz))


def bandpass(signal: Signal, hz: Signal, width: Signal) -> Signal:
    """`width` is the bandwidth over the centre frequency."""
    return ug.BPF.ar(source=signal, frequency=audible(hz), reciprocal_of_q=width)


def peaked(signal: Signal, *bells: tuple[float, float, float]) -> Signal:
    """Each bell is a frequency, a width and a gain in dB."""
    for hz, width, gain_db in bells:
        signal = ug.MidEQ.ar(source=signal, frequency=hz, reciprocal_of_q=width, db=gain_db)
    return signal


def modes(hz: Signal, decay: Signal, partials: Iterable[tuple[Signal, Signal, Signal]]) -> Signal:
    """A struck body. Each partial is a ratio to `hz`, a level, and a share of `decay`."""
    highest = ug.SampleRate.ir() * 0.45 / hz
    ringing = [each for ratio, level, share in partials for each in (ratio, (highest > ratio) * level, share)]
    resonators: Any = Klank
    ring = resonators.ar(source=ug.Impulse.ar(frequency=0), frequency_scale=hz, decay_scale=decay, partials=ringing)
    return ring * contact()  # every resonator starts at its crest, which would click


def string(hz: Signal, decay: Signal, *, count: int, place: float, damping: float, stiffness: Signal = 0) -> Signal:
    """A string plucked at `place` along its length. `damping` is how much faster each higher partial dies."""
    return modes(
        hz,
        decay,
        [
            (
                n * (stiffness * (n * n - 1) + 1) ** 0.5,
                math.sin(math.pi * n * place) / math.sin(math.pi * place) / n**1.35,
                1 / (1 + damping * (n - 1) ** 1.2),
            )
            for n in range(1, count + 1)
        ],
    )


def knock(hz: Signal, time: float, width: float = 1.0) -> Signal:
    """The noise of a hammer, pick or stick."""
    return lowpass(bandpass(noise(), hz, width), hz * 3) * envelope(
        [0, 1, 0], [0.0015, time * 2], ["sine", -2 * _SIXTY_DB]
    )
