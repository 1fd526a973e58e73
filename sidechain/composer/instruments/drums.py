"""The drum kit. `tune` multiplies a drum's pitch."""

from sidechain.composer.instruments.dsp import (
    Signal,
    bandpass,
    contact,
    envelope,
    fall,
    highpass,
    knock,
    lowpass,
    modes,
    narrowed,
    noise,
    pulse,
    sine,
    total,
    ug,
    wide_noise,
)
from sidechain.composer.instruments.instrument import Voice, struck

_CLANGING_HZ = (317, 409, 541, 613, 787, 1063)  # primes, so that no two share an overtone


def _metal(tune: Signal) -> Signal:
    """Plain squares, whose aliases only add to the clangour."""
    squares = [ug.LFPulse.ar(frequency=tune * hz) - 0.5 for hz in _CLANGING_HZ]
    return total(squares) * 0.3 + squares[0] * squares[3] + squares[2] * squares[5]


def _hat(v: Voice) -> Signal:
    return lowpass(highpass(highpass(_metal(v.tune) + noise() * 0.35, v.tune * 6500), 5000), v.cutoff) * fall(v.decay)


@struck("drums", 3.7, drum_note=36, decay=0.5, freq=50, punch=0.6, drive=0.3)
def kick_drum(v: Voice) -> Signal:
    """Round electronic kick"""
    pitch = v.freq * (fall(0.11, 0) * 1.6 + fall(0.022, 0) * v.punch * 9 + 1)
    body = sine(pitch) * envelope([1, 0.85, 0], [v.decay * 0.12, v.decay * 0.88], ["linear", -4.5])
    beater = sine(fall(0.02, 0) * 2500 + 1400) * fall(0.014) * v.punch * 0.3
    gain = v.drive * 4 + 1
    return highpass(((body + beater) * gain).tanh() * (contact() / gain.tanh()), 18)


@struck("drums", 5.9, drum_note=38, decay=0.35, tune=1, snap=0.6, cutoff=11000)
def snare_drum(v: Voice) -> Signal:
    """Shell and wires"""
    head = sine(v.tune * 182 * (fall(0.04, 0) * 0.5 + 1)) * fall(v.decay * 0.65)
    shell = modes(v.tune * 182, v.decay, [(1.6, 0.6, 0.4), (1.83, 0.7, 0.45), (2.3, 0.4, 0.3), (2.9, 0.3, 0.25)])
    wires = (highpass(noise(), 1700) * 0.8 + bandpass(noise(), 3200, 1.2)) * fall(v.decay, 0.001) * v.snap
    return lowpass(((head * 0.8 + shell + wires + knock(1100, 0.03)) * 1.3).tanh(), v.cutoff)


@struck("drums", 12.7, drum_note=39, decay=0.4, tune=1)
def clap(v: Voice) -> Signal:
    """Several hands"""
    levels = [0, 0.8, 0.08, 0.9, 0.08, 0.8, 0.1, 1, 0]
    hands = envelope(levels, [0.0003, 0.009, 0.0003, 0.011, 0.0003, 0.008, 0.0003, v.decay], -8)
    source = narrowed(wide_noise(), 0.45)
    return highpass(bandpass(source, v.tune * 1150, 0.7) + bandpass(source, v.tune * 2700, 1.0) * 0.4, 500) * hands


@struck("drums", 11.3, drum_note=42, decay=0.11, release=0.01, tune=1, cutoff=15000)
def closed_hat(v: Voice) -> Signal:
    """Short hi-hat"""
    return _hat(v)


@struck("drums", 6.3, drum_note=46, decay=0.8, release=0.02, tune=1, cutoff=15000)
def open_hat(v: Voice) -> Signal:
    """Ringing hi-hat; a length chokes it"""
    return _hat(v)


@struck("drums", 3.8, drum_note=37, decay=0.12, tune=1)
def rimshot(v: Voice) -> Signal:
    """Stick on the rim"""
    wood = modes(v.tune * 460, v.decay, [(1, 1, 1), (1.93, 0.5, 0.6), (3.62, 1, 0.6), (5.4, 0.4, 0.3)])
    return highpass((wood * 1.5 + knock(4200, 0.02)).tanh(), 250)


@struck("drums", 4.1, drum_note=45, freq=110, decay=0.7)
def tom(v: Voice) -> Signal:
    """Tom; 80 to 200 Hz"""
    head = sine(v.freq * (fall(0.1, 0) * 0.5 + 1)) * fall(v.decay)
    return (
        head
        + modes(v.freq, v.decay, [(1.59, 0.5, 0.35), (2.14, 0.35, 0.25), (2.65, 0.2, 0.2)])
        + knock(2200, 0.04) * 0.5
    )


@struck("drums", 2.2, drum_note=49, decay=3.5, release=0.2, tune=1)
def crash_cymbal(v: Voice) -> Signal:
    """Wide crash"""
    wash = narrowed(wide_noise(), 0.7) * 0.6 + _metal(v.tune * 0.83) * 0.6
    shimmer = highpass(wash, 6000) * fall(v.decay * 0.7, 0.004)
    return lowpass(shimmer + bandpass(wash, v.tune * 3600, 1.3) * fall(v.decay, 0.001), 14000)


@struck("drums", 3.9, drum_note=51, decay=2.8, release=0.2, tune=1)
def ride_cymbal(v: Voice) -> Signal:
    """Ping over a wash"""
    ping = modes(v.tune * 2400, v.decay, [(1 + n**1.17 * 0.137, 0.08, 0.55 / (1 + 0.07 * n)) for n in range(20)])
    wash = highpass(_metal(v.tune * 1.19) * 0.5 + noise() * 0.2, 4500) * fall(v.decay, 0.002)
    return lowpass(ping + wash * 0.6 + knock(8000, 0.05) * 0.8, 15000)


@struck("drums", 1.2, drum_note=70, decay=0.16, release=0.01, tune=1)
def shaker(v: Voice) -> Signal:
    """Soft shaker"""
    return highpass(bandpass(noise(), v.tune * 7000, 0.7), 3500) * fall(v.decay, 0.012)


@struck("drums", 2.2, drum_note=56, decay=0.5, tune=1)
def cowbell(v: Voice) -> Signal:
    """Drum machine cowbell"""
    clang = bandpass(pulse(v.tune * 545) + pulse(v.tune * 810), v.tune * 950, 0.9)
    return clang * (fall(0.06) + fall(v.decay) * 0.6)


@struck("drums", 4.3, drum_note=41, decay=1.5, tune=1)
def taiko(v: Voice) -> Signal:
    """Huge drum for trailers"""
    head = sine(v.tune * 64 * (fall(0.16, 0) * 0.7 + 1)) * fall(v.decay)
    skin = modes(v.tune * 64, v.decay, [(1.59, 1, 0.5), (2.14, 0.9, 0.4), (2.65, 0.7, 0.3), (3.5, 0.6, 0.2)])
    slap = bandpass(wide_noise(), 420, 1.8) * fall(0.3) * 2.5 + knock(1900, 0.04) * 0.6
    return highpass(((slap + head + skin) * 1.2).tanh(), 25)
