"""Bowed strings, brass, flute, voices and timpani."""

import itertools

from sidechain.composer.instruments.dsp import (
    Signal,
    bandpass,
    cents,
    envelope,
    fall,
    highpass,
    knock,
    lowpass,
    modes,
    noise,
    peaked,
    saw,
    section,
    sine,
    slow_fall,
    sung,
    total,
    wander,
    wide_noise,
)
from sidechain.composer.instruments.instrument import Voice, held, struck

# The first three formants of a man's a, e, i, o and u, in Hz.
_FORMANTS = ((680, 420, 290, 420, 330), (1100, 1700, 1950, 780, 660), (2600, 2550, 2750, 2600, 2550))


def _bowed_section(v: Voice, vibrato: Signal) -> Signal:
    bows = section(v.freq, 6, 9, vibrato) + wide_noise() * 0.008
    wood = peaked(highpass(bows, v.freq * 0.6), (300, 0.7, 3), (1400, 0.6, -4), (2700, 0.6, 3))
    return lowpass(wood, v.cutoff)


def _bowed(v: Voice, *resonances: tuple[float, float, float]) -> Signal:
    bow = saw(sung(v.freq, v.vibrato, 5.7, 2)) * (wander(7) * 0.06 + 1) + noise() * (fall(0.3) * 0.06 + 0.012)
    return lowpass(peaked(highpass(bow, v.freq * 0.5), *resonances), v.cutoff)


def _blown(v: Voice, tone: Signal, reach: float) -> Signal:
    """Brass gets brighter as it gets louder."""
    push = envelope([0.15, 1, 0.75, 0.1], [v.attack + 0.03, v.sustain, v.release], [-2, -5, -3], slow=True)
    return lowpass(highpass(tone, v.freq * 0.6), (push.squared() * v.brightness * reach) + v.freq * 1.4)


def _scooped(hz: Signal) -> Signal:
    return hz * cents(slow_fall(0.15) * -45)


def _throat(v: Voice, folds: Signal) -> Signal:
    smaller = ((v.freq - 200) / 250).max(0).min(1) * 0.17 + 1  # higher voices have shorter throats
    blend = [(v.vowel - step).max(0).min(1) for step in range(4)]
    first, second, third = (
        (total(share * (b - a) for share, (a, b) in zip(blend, itertools.pairwise(row), strict=True)) + row[0])
        * smaller
        for row in _FORMANTS
    )
    first = first.max(v.freq * 1.05)  # as sopranos do, or high notes would vanish
    # Neighbouring formants alternate in sign, or they would cancel between their peaks.
    shaped = bandpass(folds, first, 0.2) - bandpass(folds, second, 0.11) * 0.75
    ring = bandpass(folds, third, 0.07) - bandpass(folds, smaller * 3250, 0.07) * 0.7
    return shaped + ring * v.brightness + bandpass(folds, v.freq, 0.6) * 0.2


@held("strings", 4, freq=220, attack=0.35, sustain=2, release=0.9, cutoff=4500, vibrato=11)
def string_ensemble(v: Voice) -> Signal:
    """A bowed section, any register"""
    return _bowed_section(v, v.vibrato)


@struck("strings", 5.1, bends=True, freq=220, decay=0.5, cutoff=5000)
def staccato_strings(v: Voice) -> Signal:
    """Short strokes for ostinatos"""
    stroke = envelope([0, 1, 0.6, 0], [0.014, v.decay * 0.16, v.decay * 0.84], ["sine", "linear", -7])
    return (_bowed_section(v, None) + knock(3000, 0.06) * 0.1) * stroke


@held("strings", -2.9, freq=440, attack=0.12, release=0.3, cutoff=6000, vibrato=18)
def violin(v: Voice) -> Signal:
    """Solo violin"""
    return _bowed(v, (285, 0.2, 6), (490, 0.3, 6), (720, 0.3, -5), (1050, 0.2, 4), (1500, 0.4, -7), (2700, 0.5, 7))


@held("strings", -0.4, freq=130.81, attack=0.14, release=0.4, cutoff=3400, vibrato=15)
def cello(v: Voice) -> Signal:
    """Solo cello"""
    return _bowed(v, (105, 0.3, 3), (200, 0.3, 5), (410, 0.25, 5), (640, 0.4, -5), (1000, 0.2, 3), (1700, 0.5, 5))


@held("brass", 3.8, freq=220, attack=0.05, release=0.2, brightness=0.6)
def brass_section(v: Voice) -> Signal:
    """Trumpets and trombones"""
    return peaked(_blown(v, section(_scooped(v.freq), 4, 7, 3), 7000), (1100, 0.9, 5))


@held("brass", -0.4, freq=220, attack=0.09, release=0.35, brightness=0.5)
def french_horn(v: Voice) -> Signal:
    """Round and distant"""
    return lowpass(peaked(_blown(v, saw(sung(_scooped(v.freq), 2)), 1800), (420, 0.8, 6)), 2600)


@held("brass", -4.9, freq=440, attack=0.03, release=0.12, brightness=0.6, vibrato=9)
def trumpet(v: Voice) -> Signal:
    """Solo trumpet"""
    lips = saw(sung(_scooped(v.freq), v.vibrato, 5.5, 2)) + noise() * (fall(0.1) * 0.1)
    return peaked(_blown(v, lips, 7500), (1300, 0.7, 10), (2500, 0.5, 5))


@held("brass", 3, freq=55, attack=0.08, sustain=1.5, release=1.8, brightness=0.6)
def braam(v: Voice) -> Signal:
    """The low blast of trailers"""
    wall = ((section(v.freq, 6, 14) + section(v.freq * 2, 4, 10) * 0.7) * 3).tanh()
    return highpass(peaked(_blown(v, wall, 4200), (620, 1, 5)), v.freq * 2) * 0.6 + sine(v.freq) * 0.4


@held("winds", -7.1, freq=587.33, attack=0.07, release=0.15, breath=0.4, vibrato=10)
def flute(v: Voice) -> Signal:
    """Breathy flute"""
    hz = sung(v.freq, v.vibrato, 5, 2)
    pipe = total(sine(hz * n) * ((v.freq * n < 10000) * level) for n, level in enumerate((1, 0.3, 0.14, 0.04, 0.02), 1))
    air = bandpass(noise(), v.freq * 2, 0.25) * (fall(0.25) * 2 + 0.5) + bandpass(noise(), 4000, 1) * 0.07
    return pipe * (wander(5) * 0.07 + 1) + air * v.breath


@held("voices", 15, freq=220, attack=0.5, sustain=2, release=1, vowel=0, brightness=0.5, vibrato=16)
def choir(v: Voice) -> Signal:
    """Six singers; vowel 0 to 4 glides a, e, i, o, u"""
    return _throat(v, section(v.freq, 6, 10, v.vibrato) + wide_noise() * 0.03)


@held("voices", 11, freq=329.63, attack=0.15, release=0.35, vowel=0, brightness=0.5, vibrato=28)
def solo_voice(v: Voice) -> Signal:
    """One singer; vowel as in choir"""
    return _throat(v, saw(sung(v.freq, v.vibrato, 5.5, 3)) * (wander(9) * 0.07 + 1) + noise() * 0.025)


@struck("percussion", 5.5, freq=98, decay=3.5, release=0.25, hardness=0.5)
def timpani(v: Voice) -> Signal:
    """Kettledrum; 65 to 220 Hz"""
    tuned = [(1, 1, 1), (1.5, 0.35, 0.25), (2, 0.45, 0.65), (2.45, 0.16, 0.2), (2.98, 0.14, 0.35), (3.4, 0.06, 0.25)]
    thud = [(0.62, 0.4, 0.05), (1.27, 0.25, 0.06), (1.74, 0.2, 0.08)]
    return modes(v.freq, v.decay, tuned + thud) + lowpass(noise(), v.hardness * 1400 + 200) * fall(0.14) * 1.3
