"""Every instrument, measured."""

import numpy as np
import pyloudnorm
import pytest
from scipy.signal import butter, sosfilt

from sidechain.composer.instruments import INSTRUMENTS
from tests.composer.support import RATE, UNLIMITED, between, level_db, rendered

SLOT_S, LENGTH_S, RELEASE_S = 2.0, 1.5, 0.2
PITCHED = [name for name, each in INSTRUMENTS.items() if "freq" in each.defaults]
QUIET = {"closed_hat", "open_hat", "shaker", "rimshot", "ride_cymbal", "cowbell", "vinyl_noise", "wind"}


def one_each(server, names, controls, **options):
    """Each instrument's note, damped or released after LENGTH_S."""
    notes = [
        f"play({name}, None, {SLOT_S * index}, {LENGTH_S}, release={RELEASE_S}, {controls(name)})"
        for index, name in enumerate(names)
    ]
    reply, samples = rendered(
        server, UNLIMITED + "with part('all'):\n    " + "\n    ".join(notes), SLOT_S * len(names), **options
    )
    assert not reply["warnings"]
    return dict(zip(names, np.split(samples, len(names), axis=1), strict=True))


def quick(name):
    return f"attack={min(0.1, INSTRUMENTS[name].defaults['attack'])}" if INSTRUMENTS[name].is_held else ""


@pytest.fixture(scope="module")
def notes(server):
    return one_each(server, list(INSTRUMENTS), quick)


@pytest.fixture(scope="module", params=[0.75, 2.1])
def transposed(server, request):
    pitches = {name: INSTRUMENTS[name].defaults["freq"] * request.param for name in PITCHED}
    return pitches, one_each(server, PITCHED, lambda name: f"freq={pitches[name]}, {quick(name)}")


def test_they_are_listed_with_their_controls_and_the_guide(server):
    reply = server.list_instruments()
    controls = {row["name"]: [each.split("=")[0] for each in row["controls"].split()] for row in reply["instruments"]}
    assert len(controls) == reply["total"] >= 40
    assert controls["pluck_tone"][:4] == ["freq", "amp", "pan", "decay"]
    assert controls["ambient_pad"][:6] == ["freq", "amp", "pan", "attack", "sustain", "release"]
    assert [row["name"] for row in server.list_instruments(filter="Guitars")["instruments"]] == [
        f"{kind}_guitar" for kind in ("nylon", "steel", "electric")
    ]
    examples = "\n".join(line[4:] for line in reply["guide"].splitlines() if line.startswith("    "))
    assert not server.sc_render(code=examples + "\nplay(blip)", duration=4)["warnings"]


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_it_sounds_at_a_sensible_level_and_ends_cleanly(notes, name):
    note = notes[name]
    meter = pyloudnorm.Meter(RATE)
    loudest = max(meter.integrated_loudness(between(note, start, start + 0.41).T) for start in np.arange(0, 1.3, 0.1))
    assert (-39 < loudest < -22) if name in QUIET else (-26 < loudest < -14)
    assert np.abs(note).max() < 0.55
    assert np.abs(note.mean(axis=1)).max() < 0.002
    assert abs(level_db(note[0]) - level_db(note[1])) < 3
    assert level_db(note.mean(axis=0)) > level_db(note) - 4, "it cancels in mono"
    last = np.flatnonzero(note.any(axis=0))[-1]
    assert last < (LENGTH_S + RELEASE_S + 0.01) * RATE
    assert np.abs(note[:, last - 24 : last + 1]).max() < 0.002 * np.abs(note).max()
    treble = np.abs(sosfilt(butter(4, 6000, "high", fs=RATE, output="sos"), note))
    assert between(treble, LENGTH_S, SLOT_S).max() <= 2 * between(treble, 1, LENGTH_S).max() + 1e-4, (
        "the release clicks"
    )


@pytest.mark.parametrize("name", PITCHED)
def test_it_is_in_tune(transposed, name):
    hz, note = transposed[0][name], transposed[1][name]
    body = between(note, 0.06 if INSTRUMENTS[name].defaults.get("decay", 9) < 1 else 0.15, LENGTH_S)
    body = body[:, : np.flatnonzero(body.any(axis=0))[-1]]
    power = np.square(np.abs(np.fft.rfft(body * np.hanning(body.shape[1]), 1 << 18))).sum(axis=0)
    frequencies = np.fft.rfftfreq(1 << 18, 1 / RATE)
    near = np.abs(frequencies / hz - 1) < 0.25
    assert power[near].sum() > 0.003 * power.sum(), "the fundamental is missing"
    assert abs(1200 * np.log2(np.average(frequencies[near], weights=power[near]) / hz)) < (
        20 if INSTRUMENTS[name].drum_note else 8
    )


def test_each_frees_its_voice(server):
    code = f"""
        @synthdef()
        def census(): ReplaceOut.ar(source=K2A.ar(source=NumRunningSynths.kr() / 1000))
        score.add_synth(census)
        for each in [{", ".join(INSTRUMENTS)}]: play(each, None, 0.1)
    """
    _, samples = rendered(server, code + "    " + UNLIMITED, 8.5, sample_rate_hz=22_050)
    assert np.round(1000 * samples[0, [1000, 3000, -1000]]).tolist() == [1, 1 + len(INSTRUMENTS), 1]


@pytest.mark.parametrize(("hz", "rate"), [(27.5, 48_000), (4186, 22_050)])
def test_none_blows_up_at_the_ends_of_the_keyboard(server, hz, rate):
    played = one_each(server, PITCHED, lambda name: f"freq={hz}", sample_rate_hz=rate)
    assert {name for name, note in played.items() if not 1e-3 < np.abs(note).max() < 1.2} == set()
