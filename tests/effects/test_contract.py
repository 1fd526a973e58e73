"""What holds for every effect and generator."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidechain.effects import EFFECTS, GENERATORS, apply, build_effect, build_generator, describe, generate
from sidechain.effects.signal import Tape
from sidechain.effects.spool import spooled
from sidechain.errors import CancelledError, SidechainError
from tests.analysis.sounds import noise
from tests.effects.tools import NEEDED, in_noise, reading, signal

STREAMING = [name for name in EFFECTS if name != "repair"]
VOICE = in_noise(reading(), 20)[:110_000]
STEREO = np.array([VOICE, np.roll(VOICE, 3) * 0.5])


def run(name, source, **options):
    effect = build_effect(name, NEEDED.get(name))
    second = signal(noise(1, rate=source.sample_rate), source.sample_rate) if effect.second else None
    return apply(effect, source, second=second, **options)


def in_pieces(source, size):
    return replace(source, read=lambda start, end: source.blocks(start, end, size))


@pytest.mark.parametrize("name", STREAMING)
def test_the_result_is_the_same_whatever_the_block_size_and_however_it_is_read(name):
    source = signal(STEREO, 16_000)
    kept = source.samples().copy()
    output = run(name, source).output
    whole = output.samples()
    assert whole.shape == (2, output.frames)
    assert EFFECTS[name].changes_length or output.frames == source.frames
    for size in (997, 50_001):
        assert np.array_equal(run(name, in_pieces(source, size)).output.samples(), whole)
    assert np.allclose(output.samples(40_000, 41_000), whole[:, 40_000:41_000], atol=1e-6)
    assert np.array_equal(source.samples(), kept)


@pytest.mark.parametrize("name", [name for name in STREAMING if name != "fix_channels"])
@pytest.mark.parametrize(("rate", "channels", "frames"), [(8000, 1, 1), (8000, 3, 5000), (192_000, 6, 9000)])
def test_odd_shapes_work(name, rate, channels, frames):
    if name == "loudness_normalize":
        frames = rate // 2
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (channels, frames))
    output = run(name, signal(samples, rate), tail=name != "reverb").output
    assert output.samples().shape == (channels, output.frames)
    assert np.abs(output.samples()).max() < 4


@pytest.mark.parametrize("name", STREAMING)
def test_silence_stays_silent_and_a_nan_does_not_spread(name):
    samples = np.zeros((2, 20_000))
    samples[0, 100] = np.nan
    assert np.abs(run(name, signal(samples, 16_000)).output.samples()).max() < 1e-12


@pytest.mark.parametrize("name", [*STREAMING, *GENERATORS])
def test_every_preset_and_both_ends_of_every_range_give_audio_or_a_clear_error(name):
    described = describe(name)
    trials = [{"preset": preset} for preset in described["presets"]]
    for row in (row for row in described["arguments"] if "[]" not in row["name"]):
        values = row["choices"].split("|") if row["choices"] else [row["min"], row["max"]]
        trials += [NEEDED.get(name, {}) | {row["name"]: value} for value in values if value is not None]
    source, refused = signal(STEREO[:, 8000:20_000], 22_050), []
    for arguments in trials:
        try:
            if name in GENERATORS:
                output = generate(build_generator(name, arguments), 9000, 22_050, 2)
            else:
                output = apply(build_effect(name, arguments), source, second=source).output
            assert np.isfinite(output.samples(0, min(output.frames, 30_000))).all(), arguments
        except SidechainError:
            refused.append(arguments)
    assert not [each for each in refused if "preset" in each]
    assert len(refused) <= len(trials) / 3
    assert described["description"].endswith(".")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("revreb", {}, "Nearest: reverb"),
        ("reverb", {"decay": 1}, "decay_s"),
        ("reverb", {"decay_s": 0}, "from 0.1 to 60"),
        ("reverb", {"decay_s": float("nan")}, "from 0.1 to 60"),
        ("reverb", {"mix": "loud"}, "from 0 to 1"),
        ("reverb", {"preset": "cave"}, "hall"),
        ("amplify", {}, "gain_db"),
        ("high_pass", {"frequency_hz": 80, "slope_db": 13}, "6, 12, 18"),
        ("parametric_eq", {"bands": [{"frequency_hz": 100, "type": "shelf"}]}, "low_shelf"),
        ("parametric_eq", {"bands": [{"frequency_hz": 1}]}, "from 5 to 96000"),
        ("parametric_eq", {"bands": [{"frequency_hz": 100}] * 65}, "64"),
    ],
)
def test_errors_say_what_would_work(name, arguments, message):
    with pytest.raises(SidechainError, match=message):
        build_effect(name, arguments)


def test_names_and_choices_may_be_written_loosely_and_arguments_override_a_preset():
    assert build_effect("High-Pass", {"preset": "Voice", "slope_db": 24.0}) == EFFECTS["high_pass"](
        frequency_hz=80, slope_db=24
    )


def test_a_frequency_that_the_rate_cannot_hold_is_refused():
    with pytest.raises(SidechainError, match="under 4000 Hz"):
        apply(build_effect("low_pass", {"frequency_hz": 5000}), signal(VOICE, 8000))


def test_a_chain_equals_its_effects_one_by_one_and_progress_rises_to_the_end():
    effects = [build_effect(name, NEEDED.get(name)) for name in ("high_pass", "reverse", "compressor", "normalize")]
    seen, samples = [], STEREO
    chained = apply(effects, signal(STEREO), progress=seen.append).output.samples()
    for effect in effects:
        samples = apply(effect, signal(samples)).output.samples()
    assert np.array_equal(chained, samples)
    assert seen == sorted(seen)
    assert seen[-1] > 0.85


def test_progress_can_cancel():
    def cancel(fraction):
        raise CancelledError

    with pytest.raises(CancelledError):
        apply(build_effect("normalize"), signal(STEREO), progress=cancel)


def test_memory_does_not_grow_with_length():
    names = ("high_pass", "reverse", "reverb", "loudness_normalize", "limiter", "change_speed")
    source = generate(build_generator("noise"), 48_000 * 400, 48_000)
    tracemalloc.start()
    output = apply([build_effect(name, NEEDED.get(name)) for name in names], source).output
    frames = sum(block.shape[1] for block in output.blocks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == output.frames
    assert peak < 0.5 * 4 * source.frames


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 60_000), st.integers(1, 80_000)), max_size=6), st.integers(100, 70_000))
def test_any_span_of_a_signal_matches_an_array_surrounded_by_silence(moves, size):
    source, start = in_pieces(signal(STEREO), size), -50_000
    padded, tape, kept = np.pad(source.samples(), ((0, 0), (50_000, 400_000))), Tape(source), spooled(source)
    for step, length in moves:
        start += step
        expected = padded[:, 50_000 + start :][:, :length]
        assert np.array_equal(tape.span(start, start + length), expected)
        assert np.array_equal(kept.part(start, start + length).samples(), expected)
