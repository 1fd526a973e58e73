"""Risers, impacts and beds of noise."""

from sidechain.composer.instruments.dsp import (
    Signal,
    bandpass,
    envelope,
    fall,
    highpass,
    lowpass,
    modes,
    narrowed,
    rise,
    section,
    sine,
    stereo,
    ug,
    wander,
    wide_noise,
)
from sidechain.composer.instruments.instrument import Voice, held, struck


def _swept(position: Signal, tone: Signal) -> Signal:
    """Noise and saws, from low at position 0 to high at 1."""
    air = bandpass(narrowed(wide_noise(), 0.8), 300 * 28**position, 0.8)
    return air + highpass(lowpass(section(110 * 8**position, 4, 30), 900 * 9**position), 120) * tone


@held("effects", -0.3, sustain=4, release=0.06, tone=0.3)
def riser(v: Voice) -> Signal:
    """Climbs and swells for its whole length"""
    position = rise(v.attack + v.sustain)
    return _swept(position, v.tone) * (position.squared() * 0.97 + 0.03)


@struck("effects", -0.1, decay=4, tone=0.15)
def downlifter(v: Voice) -> Signal:
    """Falls away after a drop"""
    return _swept(1 - rise(v.decay), v.tone) * envelope([0, 1, 0], [0.005, v.decay], ["linear", -4])


@held("effects", 2, sustain=2, release=0.03)
def reverse_cymbal(v: Voice) -> Signal:
    """Swells into the end of its length"""
    swell = envelope([0.005, 1], [v.attack + v.sustain], 5)
    air = narrowed(wide_noise(), 0.7)
    return lowpass(highpass(air, 5500) + bandpass(air, 3400, 0.6), 13000) * swell


@struck("effects", 2.7, decay=4.5, release=0.3, tune=1)
def impact(v: Voice) -> Signal:
    """Cinematic hit with a long rumble"""
    boom = sine(v.tune * 38 * (fall(0.6, 0) * 1.6 + 1)) * fall(v.decay * 0.8)
    debris = lowpass(narrowed(wide_noise(), 0.7), fall(1.0, 0) * 7000 + 260) * (fall(0.7) + fall(v.decay) * 0.9)
    steel = modes(v.tune * 143, v.decay, [(1 + n**1.31 * 0.71, 0.14, 0.5 / (1 + 0.2 * n)) for n in range(12)])
    return highpass(((debris + boom + steel) * 1.5).tanh(), 22)


@struck("effects", -3.4, decay=2.5, tune=1)
def sub_drop(v: Voice) -> Signal:
    """A sine that dives"""
    dive = sine(v.tune * envelope([110, 28], [v.decay], -3))
    return (dive * 1.5).tanh() * envelope([0, 1, 0], [0.004, v.decay], ["linear", -1.5])


@held("effects", 7.7, attack=0.1, sustain=4, release=0.2, crackle=0.5)
def vinyl_noise(v: Voice) -> Signal:
    """Hiss and crackle of a record"""
    specks = ug.Dust.ar(density=stereo(v.crackle * 60, v.crackle * 57)).cubed()
    dust = ug.Decay2.ar(source=specks, attack_time=0.002, decay_time=0.012) * wide_noise()
    hiss = highpass(stereo(ug.PinkNoise.ar(), ug.PinkNoise.ar()), 250) * 0.12
    return lowpass(narrowed(bandpass(dust, 1800, 1.5) * 1.5 + hiss, 0.6), 6000)


@held("effects", 17.1, attack=1.5, sustain=3, release=2, cutoff=700)
def wind(v: Voice) -> Signal:
    """Gusts"""
    gusts = stereo(wander(0.35), wander(0.3)) * 0.25 + wander(0.5) * 0.3
    air = narrowed(stereo(ug.PinkNoise.ar(), ug.PinkNoise.ar()), 0.8)
    return bandpass(air, v.cutoff * (gusts + 1), 0.45) * (gusts * 0.7 + 1)
