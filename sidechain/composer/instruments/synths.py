"""Pads, leads and stabs."""

from sidechain.composer.instruments.dsp import (
    Signal,
    bandpass,
    cents,
    chance,
    fall,
    highpass,
    ladder,
    lfo,
    lowpass,
    narrowed,
    pulse,
    saw,
    section,
    sine,
    slow_fall,
    stereo,
    sung,
    wander,
    wide_noise,
)
from sidechain.composer.instruments.instrument import Voice, held, struck


@held("pads", 2.7, freq=220, attack=1, sustain=2, release=2, cutoff=1500, detune=9)
def ambient_pad(v: Voice) -> Signal:
    """Soft, slowly moving saws"""
    haze = lowpass(section(v.freq, 4, v.detune), v.cutoff * (wander(0.25) * 0.25 + 1))
    return highpass(haze, v.freq * 1.3) + sine(v.freq) * 0.3


@held("pads", -1.1, freq=220, attack=0.4, sustain=2, release=1.2, cutoff=1800, resonance=0.15)
def warm_pad(v: Voice) -> Signal:
    """Analogue pad with moving pulse width"""
    widths = stereo(lfo(0.43, chance(0, 6)), lfo(0.59, chance(0, 6))) * 0.17 + 0.3
    return ladder(highpass(pulse(v.freq, widths), 30), v.cutoff, v.resonance)


@held("pads", -6.8, freq=440, attack=0.8, sustain=2, release=2.5, brightness=0.5)
def glass_pad(v: Voice) -> Signal:
    """Shimmering FM"""
    depth = (stereo(wander(0.4), wander(0.5)) * 0.6 + 1) * v.brightness
    shimmer = sine(v.freq * stereo(2.002, 1.998)) * (depth * 0.4)
    return sine(v.freq, sine(v.freq * 3 + 0.3) * depth) + shimmer


@held("pads", 3.7, freq=440, attack=1.2, sustain=2, release=2.5, breath=0.5)
def air_pad(v: Voice) -> Signal:
    """A pure tone in tuned breath"""
    air = narrowed(wide_noise(), 0.8)
    whistles = bandpass(air, v.freq * 2, 0.015) + bandpass(air, v.freq * 3, 0.015) * 0.6
    tone = sine(v.freq) * 0.3 + sine(v.freq * 2) * (wander(0.6) * 0.04 + 0.07)
    return (whistles * 5 + bandpass(air, 6500, 0.8) * 0.03) * v.breath + tone


@held("pads", 5.8, freq=55, attack=2, sustain=3, release=3, cutoff=420, resonance=0.35)
def dark_drone(v: Voice) -> Signal:
    """Low and brooding"""
    growl = lowpass(section(v.freq, 4, 9), v.cutoff * (wander(0.2) * 0.4 + 1), v.resonance)
    return highpass(growl, v.freq * 2.2) + sine(v.freq) * 0.35


@held("leads", 1.6, freq=440, sustain=0.5, release=0.15, cutoff=3500, resonance=0.3, vibrato=10)
def saw_lead(v: Voice) -> Signal:
    """Classic mono lead"""
    hz = sung(v.freq, v.vibrato, 5.6, 1)
    return ladder(highpass(saw(hz) + pulse(hz * 2.002) * 0.2, 40), v.cutoff * (slow_fall(0.8) + 1), v.resonance)


@held("leads", -3.4, freq=440, attack=0.004, sustain=0.5, release=0.08, cutoff=7000, width=0.5, vibrato=0)
def square_lead(v: Voice) -> Signal:
    """Hollow, chip-like"""
    return lowpass(highpass(pulse(sung(v.freq, v.vibrato, 6, 0), v.width), 40), v.cutoff)


@held("leads", 2.3, freq=440, sustain=0.5, release=0.3, cutoff=9000, detune=24)
def supersaw_lead(v: Voice) -> Signal:
    """Seven wide saws"""
    return lowpass(highpass(section(v.freq, 6, v.detune) + saw(v.freq) * 0.6, v.freq * 0.8), v.cutoff)


@struck("plucks", 5, bends=True, freq=440, decay=1.0, cutoff=2500)
def pluck_tone(v: Voice) -> Signal:
    """Clean synth pluck"""
    edge = lowpass(highpass(saw(v.freq), 60), v.cutoff * slow_fall(v.decay * 0.7) * 2 + v.freq * 1.5)
    return (edge + sine(v.freq) * 0.3) * fall(v.decay)


@struck("keys", 4.3, bends=True, freq=220, decay=0.8, cutoff=900, resonance=0.45)
def dub_stab(v: Voice) -> Signal:
    """Filtered stab for chords into echo"""
    raw = narrowed(stereo(saw(v.freq * cents(-6)), saw(v.freq * cents(6))), 0.6) + wide_noise() * 0.04
    filtered = highpass(lowpass(raw, v.cutoff * (slow_fall(0.3) * 1.5 + 1), v.resonance), 150)
    return (filtered * fall(v.decay, 0.002) * 3).tanh()
