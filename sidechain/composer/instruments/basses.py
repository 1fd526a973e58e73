"""Basses. All are mono below 200 Hz."""

from sidechain.composer.instruments.dsp import (
    Signal,
    cents,
    envelope,
    fall,
    highpass,
    knock,
    ladder,
    lfo,
    lowpass,
    pulse,
    saw,
    sine,
    slow_fall,
    stereo,
    string,
)
from sidechain.composer.instruments.instrument import Voice, held, struck


@held("basses", -1.2, freq=55, attack=0.006, sustain=0.5, release=0.08, drive=0.2)
def sub_bass(v: Voice) -> Signal:
    """Sine, with overtones from drive"""
    gain = v.drive * 4 + 0.3
    return (sine(v.freq) * gain).tanh() / gain.tanh() + sine(v.freq * 2) * (v.drive * 0.35)


@held("basses", 4.7, freq=55, attack=0.003, sustain=0.2, release=0.04, cutoff=400, resonance=0.8, sweep=0.6, drive=0.4)
def acid_bass(v: Voice) -> Signal:
    """Squelching saw; sweep opens the filter"""
    filtered = ladder(saw(v.freq), v.cutoff * (slow_fall(0.7) * v.sweep * 12 + 1), v.resonance)
    return highpass((filtered * (v.drive * 6 + 1)).tanh() / (v.drive * 2 + 1), 25)


@held("basses", 2.2, freq=55, release=0.12, cutoff=900, detune=18)
def reese_bass(v: Voice) -> Signal:
    """Beating saws over a steady sub"""
    flat, sharp = saw(v.freq * cents(-v.detune)), saw(v.freq * cents(v.detune))
    growl = (stereo(flat + sharp * 0.6, sharp + flat * 0.6) * 1.5).tanh()
    return lowpass(highpass(growl, v.freq * 2.5), v.cutoff) + sine(v.freq) * 0.55


@held("basses", -0, freq=55, attack=0.003, sustain=0.3, release=0.08, brightness=0.5)
def fm_bass(v: Voice) -> Signal:
    """Hard, woody FM bass"""
    bend = sine(v.freq) * (fall(0.6) * 4 + 1.2) + sine(v.freq * 5) * fall(0.12)
    return highpass(sine(v.freq, bend * v.brightness), 20)


@held("basses", 1.7, freq=55, release=0.08, cutoff=2200, resonance=0.5, rate=4)
def wobble_bass(v: Voice) -> Signal:
    """The filter opens `rate` times a second"""
    opening = (lfo(v.rate, -1.57) * 0.5 + 0.5).squared()
    growl = ladder(saw(v.freq) + pulse(v.freq * 2.003, 0.4) * 0.5, opening * v.cutoff + v.freq * 2.5, v.resonance)
    return highpass((growl * 2.5).tanh(), v.freq * 1.5) * 0.6 + sine(v.freq) * 0.5


@struck("basses", -1.2, bends=True, freq=49, decay=2.2, drive=0.35)
def bass_808(v: Voice) -> Signal:
    """Long booming sine"""
    gain = v.drive * 6 + 1
    boom = sine(v.freq * (fall(0.05, 0) * 1.5 + 1)) * envelope([1, 0], [v.decay], -4.5)
    return (boom * gain).tanh() / gain.tanh()


@struck("basses", 5.5, freq=55, decay=4, release=0.07, cutoff=1400)
def finger_bass(v: Voice) -> Signal:
    """Electric bass, played with fingers"""
    wire = string(v.freq, v.decay, count=20, place=0.19, damping=0.3, stiffness=4e-5)
    return highpass(lowpass(wire + knock(700, 0.03) * 0.3, v.cutoff), 22)
