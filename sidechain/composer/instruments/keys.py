"""Keyboards, mallets and bells."""

import math

from sidechain.composer.instruments.dsp import (
    Signal,
    fall,
    highpass,
    knock,
    lfo,
    lowpass,
    modes,
    peaked,
    sine,
    stereo,
    string,
    total,
    ug,
)
from sidechain.composer.instruments.instrument import Voice, held, struck


@struck("keys", 1.4, freq=261.63, decay=7, release=0.15, brightness=0.5)
def piano(v: Voice) -> Signal:
    """Stiff strings and a felt hammer"""
    stiffness = (v.freq / 261.63).max(0.4) ** 1.4 * 2.6e-4
    felt_hz = v.brightness.squared() * 4500 + v.freq * 1.2 + 350
    decay = v.decay * (261.63 / v.freq).max(0.1).min(1) ** 0.7

    def wires(tuning: float, share: float, count: int) -> Signal:
        ratios = [(stiffness * (n * n - 1) + 1).sqrt() * (n * tuning) for n in range(1, count + 1)]
        struck_at = [(0.25 + abs(math.sin(math.pi * n / 8.3))) / n**0.9 for n in range(1, count + 1)]
        felt = [1 / ((ratio * v.freq / felt_hz).cubed() + 1) for ratio in ratios]
        shares = [share / ((ratio * v.freq / 1500) ** 1.3 + 0.9) for ratio in ratios]
        return modes(
            v.freq, decay, zip(ratios, (a * b for a, b in zip(felt, struck_at, strict=True)), shares, strict=True)
        )

    # The strings of a note first fall quickly together, and then ring on a little apart.
    prompt, after = wires(0.9995, 0.3, 28), wires(1.0004, 1.1, 16)
    thump = knock(140, 0.12, 1.5) * 0.9 + knock(felt_hz * 0.6, 0.03) * 0.1
    return highpass(stereo(prompt + after * 0.35, prompt * 0.8 + after * 0.55) + thump, 55)


@struck("keys", -1.3, freq=261.63, decay=5, release=0.12, brightness=0.5, tremolo=0.2)
def electric_piano(v: Voice) -> Signal:
    """Tines with a bark, and stereo tremolo"""
    reach = (500 / v.freq).min(1.3) * v.brightness
    body = sine(v.freq, sine(v.freq) * (fall(v.decay * 0.5) * 2.6 + 0.5) * reach) * fall(v.decay, 0.0015)
    tine = modes(v.freq, 0.35, [(7.02, 0.25, 1), (13.9, 0.1, 0.4)]) * v.brightness
    sway = lfo(4.2) * v.tremolo
    return highpass(body + tine, 30) * stereo(1 + sway, 1 - sway)


@held("keys", -9.2, freq=261.63, attack=0.005, release=0.05, brightness=0.5, rotor=5.8)
def organ(v: Voice) -> Signal:
    """Drawbars through a rotating speaker"""

    def bars(*levels: tuple[int, float]) -> Signal:
        return total(sine(v.freq * n) * ((v.freq * n < 9000) * level) for n, level in levels)

    upper = bars((4, 0.6), (6, 0.4), (8, 0.45)) * v.brightness + bars((3, 0.6)) * (fall(0.7) + 0.8)
    turning = stereo(lfo(v.rotor), lfo(v.rotor, 1.9))
    horn = ug.DelayC.ar(source=upper, maximum_delay_time=0.01, delay_time=turning * 0.00016 + 0.001)
    return horn * (turning * 0.25 + 1) + bars((1, 1), (2, 0.65)) + knock(2500, 0.015) * 0.5


@struck("keys", -4.2, freq=130.81, decay=2, release=0.02, cutoff=5000)
def clavinet(v: Voice) -> Signal:
    """Nasal and funky"""
    wire = string(v.freq, v.decay, count=32, place=0.055, damping=0.07, stiffness=2e-5)
    return lowpass(peaked(highpass(wire, 160), (1800, 1.2, 7)), v.cutoff)


@struck("mallets", 6.2, freq=261.63, decay=1.4, hardness=0.5)
def marimba(v: Voice) -> Signal:
    """Rosewood bars"""
    bar = modes(v.freq, v.decay, [(1, 1, 1), (3.99, v.hardness * 0.7, 0.25), (9.9, v.hardness * 0.25, 0.08)])
    return bar + knock(v.freq * 3, 0.025) * (v.hardness * 0.5)


@struck("mallets", 3.6, freq=349.23, decay=5, release=0.15, hardness=0.5, tremolo=0.3)
def vibraphone(v: Voice) -> Signal:
    """Metal bars with a motor"""
    bar = modes(v.freq, v.decay, [(1, 1, 1), (4, v.hardness * 0.5, 0.3), (10.05, v.hardness * 0.16, 0.09)])
    return bar * (1 - (lfo(4.6, -1.57) + 1) * (v.tremolo * 0.5)) + knock(1800, 0.012) * 0.08


@struck("mallets", 0, freq=523.25, decay=6, release=0.3)
def bell(v: Voice) -> Signal:
    """Handbell with a slow beat"""
    partials = [(1, 1, 1), (2, 0.35, 0.6), (3, 0.5, 0.45), (4.16, 0.2, 0.25), (5.43, 0.2, 0.18), (6.8, 0.1, 0.1)]
    ring = modes(v.freq, v.decay, [*partials, (8.21, 0.08, 0.07)])
    twin = modes(v.freq * 1.0017, v.decay, [(ratio, level * 0.3, share) for ratio, level, share in partials])
    return stereo(ring + twin, ring - twin) + knock(5000, 0.015) * 0.15


@struck("mallets", 3.6, freq=1046.5, decay=2.2)
def music_box(v: Voice) -> Signal:
    """Tiny steel comb"""
    return (
        modes(v.freq, v.decay, [(1, 1, 1), (2, 0.06, 0.5), (6.27, 0.3, 0.15), (17.5, 0.1, 0.04)])
        + knock(6000, 0.01) * 0.2
    )


@struck("mallets", 5.7, freq=440, decay=1.6)
def kalimba(v: Voice) -> Signal:
    """Thumb piano"""
    tine = modes(v.freq, v.decay, [(1, 1, 1), (2, 0.05, 0.4), (5.9, 0.3, 0.09), (14.2, 0.08, 0.03)])
    return tine + knock(260, 0.06, 0.7) * 1.2
