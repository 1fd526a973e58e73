"""Parallel, cached renders equal what one scsynth makes of the same score."""

import os

import numpy as np
import pytest
import soundfile

from sidechain.composer import takes
from sidechain.composer.job import Piece, run_code
from sidechain.progress import no_progress
from tests.composer.support import KNOWN, RATE, UNLIMITED, OneProcess, between, level_db, rendered
from tests.support.client import Server

DENSE = """
tempo(131)
drums = part("drums", reverb=0.2, gain_db=ramp(-9, 0))
drums.sequence(kick_drum, "x...")
drums.sequence(closed_hat, "xoxX", swing=0.2, jitter_ms=4)
voices = part("voices", reverb=0.5, echo=0.3)
for bar in range(4):
    held = voices.play(choir, chord("Am9", 3), bars(bar) + 0.013, bars(1), vowel=ramp(0, 4), amp=0.1)
    with score.at(bars(bar) + 1): held[0].set(amp=0.2)
part("keys", echo=0.2).effect("chorus").effect("lowpass", cutoff=ramp(300, 4000)).sequence(piano, "x..", "A4 C5")
sequence(acid_bass, "x.xx", "A1 A2", cutoff=ramp(200, 900, exponential=True))
pump(kick_drum)
master(fade_in_s=0.3, fade_out_s=1)
"""
HEAVY = DENSE + "voices.play(string_ensemble, [48 + step / 2 for step in range(60)], 0.5, 7, strum_ms=50, amp=0.02)"
ROUTED = """
@synthdef()
def squash(bus=0):
    ReplaceOut.ar(bus=0, source=(In.ar(bus=0, channel_count=2) * 9).tanh() * 0.3)
@synthdef()
def carry(bus=0):
    Out.ar(bus=0, source=In.ar(bus=bus, channel_count=2) * 0.5)
@synthdef()
def sway(bus=0):
    Out.kr(bus=bus, source=SinOsc.kr(frequency=3) * 0.1 + 0.1)
with score.at(0):
    aux, swaying = score.add_bus_group("audio", 2), score.add_bus("control")
    sources = score.add_group()
    score.add_synth(carry, bus=aux, add_action="ADD_AFTER", target_node=sources)
    score.add_synth(squash, add_action="ADD_TO_TAIL")
    score.add_synth(sway, bus=swaying)
    score.add_synth(harp, freq=300, out=aux, target_node=sources)
sequence(pluck_tone, "x.", "C4 G4")
sequence(snare_drum, "..x.")
part("aside", reverb=0.3).play(tone, amp=swaying.map_symbol())
part("alone").sequence(shaker, "x")
"""


@pytest.mark.parametrize(("code", "duration"), [(HEAVY, 8), (KNOWN + ROUTED, 2)], ids=["dense", "routed"])
def test_it_equals_one_process(server, tmp_path, code, duration):
    reply, split = rendered(server, UNLIMITED + code, duration, seed=3)
    whole = OneProcess(code, duration, tmp_path / "whole", seed=3).samples()
    assert not reply["warnings"]
    assert level_db(whole) > -30
    assert np.abs(split - whole).max() < 1e-5


def test_a_heavy_part_is_cut_into_runs_and_routed_parts_share_one():
    with run_code(Piece(HEAVY, 8), no_progress) as job:
        assert [run.names for run in takes.runs_of(job, job.plan.parts)].count(["voices"]) > 1
    with run_code(Piece(KNOWN + ROUTED, 2), no_progress) as job:
        assert [run.names for run in takes.runs_of(job, job.plan.parts)] == [["alone"], ["aside", "score"]]


def test_an_effect_on_the_output_hears_the_sum(server):
    code = """
@synthdef()
def squared(): ReplaceOut.ar(bus=0, source=In.ar(bus=0, channel_count=2).squared())
@synthdef()
def other(): Out.ar(bus=0, source=DC.ar(source=0.5))
with score.at(0):
    score.add_synth(squared)
    score.add_synth(steady)
    score.add_synth(other)
"""
    assert rendered(server, KNOWN + code, 0.1)[1][:, 1000] == pytest.approx([0.75**2, 0.25**2])


def test_a_note_reaches_an_effect_through_a_numbered_bus(server):
    code = """
@synthdef()
def halved(): Out.ar(bus=0, source=In.ar(bus=20, channel_count=2) * 0.5)
score.add_synth(halved)
score.add_synth(steady, out=20)
"""
    assert rendered(server, KNOWN + code, 0.1)[1][:, 1000] == pytest.approx([0.125, 0.125])


def test_only_what_changed_is_rendered_again(server):
    def fresh(code):
        return [
            part["name"] for part in server.sc_render(code=code, duration=2, seed=11)["parts"] if not part["cached"]
        ]

    assert len(fresh(DENSE)) == 5
    assert fresh(DENSE) == []
    assert fresh(DENSE.replace('"x.xx"', '"xx.x"')) == ["acid_bass"]
    assert fresh(DENSE.replace('"x..."', '"x..x"')) == ["drums", "reverb and echo"]
    assert fresh(DENSE.replace("ramp(-9, 0)", "-3")) == ["reverb and echo"]
    assert fresh("play(bell)\n" + DENSE) == ["bell"]


def test_one_notes_noise_does_not_depend_on_the_others(server):
    _, alone = rendered(server, "play(snare_drum, None, 1)", 2)
    _, after = rendered(server, "play(clap); play(snare_drum); play(snare_drum, None, 1)", 2)
    assert np.array_equal(between(alone, 1, 2), between(after, 1, 2))


def test_a_changed_sample_is_heard_even_with_its_old_size_and_time(server, tmp_path):
    file = tmp_path / "hit.wav"
    for value in (0.25, -0.5):
        soundfile.write(file, np.full(4800, value), RATE)
        os.utime(file, (1e9, 1e9))
        assert rendered(server, "play(sampler('hit'))", 0.2, samples=[file])[1][0, 2000] == pytest.approx(value)


def test_the_cache_keeps_to_its_limit_and_survives_damage(tmp_path):
    cache = tmp_path / "home" / "composer" / "cache"
    with Server(tmp_path / "home", env={"SIDECHAIN_CACHE_MB": "2"}) as server:
        for note in range(60, 65):
            _, first = rendered(server, f"play(organ, {note}, 0, 2)", 2)
        assert 1 << 20 < sum(file.stat().st_size for file in cache.iterdir()) <= 2 << 20
        assert server.sc_render(code="play(organ, 64, 0, 2)", duration=2)["parts"][0]["cached"]
        for file in cache.glob("*.raw"):
            os.truncate(file, 1000)
        assert np.array_equal(rendered(server, "play(organ, 64, 0, 2)", 2)[1], first)
    assert not list((tmp_path / "home" / "composer" / "jobs").iterdir())
