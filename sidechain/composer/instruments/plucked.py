"""Guitars and other plucked strings."""

from sidechain.composer.instruments.dsp import Signal, highpass, knock, lowpass, modes, peaked, stereo, string
from sidechain.composer.instruments.instrument import Voice, struck


def _guitar_body(wire: Signal) -> Signal:
    top = modes(100, 0.2, [(1, 0.07, 1), (2.04, 0.08, 0.7), (3.9, 0.04, 0.4)])
    return highpass(peaked(wire, (205, 0.5, 3), (410, 0.4, 2), (750, 0.7, -3), (2600, 0.8, 4)) + top, 65)


@struck("guitars", -1, freq=196, decay=3.5, release=0.1, cutoff=3200)
def nylon_guitar(v: Voice) -> Signal:
    """Classical guitar"""
    wire = string(v.freq, v.decay, count=20, place=0.17, damping=0.3, stiffness=1e-5)
    return lowpass(_guitar_body(wire + knock(1500, 0.02) * 0.15), v.cutoff)


@struck("guitars", -3.3, freq=196, decay=5, release=0.1, cutoff=9000)
def steel_guitar(v: Voice) -> Signal:
    """Picked steel strings"""
    wire = string(v.freq, v.decay, count=40, place=0.085, damping=0.1, stiffness=3e-5)
    return lowpass(_guitar_body(wire + knock(4500, 0.015) * 0.4), v.cutoff)


@struck("guitars", -4.1, freq=164.81, decay=5, release=0.06, drive=0.4, cutoff=4200)
def electric_guitar(v: Voice) -> Signal:
    """Through an amplifier; drive 0 is clean"""
    wire = lowpass(string(v.freq, v.decay, count=24, place=0.11, damping=0.1, stiffness=1e-5), 2400)
    gain = v.drive.squared() * 30 + 0.4
    clipped = (wire * gain + 0.15).tanh() - 0.1489
    cabinet = peaked(highpass(clipped / gain.min(1), 75), (500, 1.2, -3), (2400, 0.8, 4))
    return lowpass(lowpass(cabinet, v.cutoff), v.cutoff * 1.3)


@struck("plucks", 2.4, freq=392, decay=4, release=0.2)
def harp(v: Voice) -> Signal:
    """Concert harp"""
    wire = string(v.freq, v.decay, count=12, place=0.37, damping=0.5, stiffness=1e-5)
    return highpass(lowpass(wire + knock(320, 0.05) * 0.35, 5000), 35)


@struck("plucks", -4.2, freq=293.66, decay=2.5)
def koto(v: Voice) -> Signal:
    """Bright silk strings"""
    wire = string(v.freq, v.decay, count=24, place=0.07, damping=0.22, stiffness=5e-5)
    return highpass(peaked(wire + knock(3000, 0.02) * 0.6, (1300, 0.6, 5)), 90)


@struck("strings", 1.9, freq=220, decay=0.8)
def pizzicato(v: Voice) -> Signal:
    """A plucked string section"""
    flat, sharp = (string(v.freq * each, v.decay, count=12, place=0.24, damping=0.35) for each in (0.998, 1.002))
    desks = stereo(flat + sharp * 0.4, sharp + flat * 0.4) + knock(400, 0.05) * 0.7
    return highpass(lowpass(peaked(desks, (290, 0.5, 4), (2400, 0.8, 3)), 4500), 45)
