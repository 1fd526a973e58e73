"""sc_render's promises: length, repeatability, timing, the ceiling, and what it reports."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from tests.composer.support import (
    KNOWN,
    NEEDS_A_MISSING_UGEN,
    NOTE,
    RATE,
    between,
    level_db,
    rendered,
    samples_of,
    strongest_hz,
)
from tests.support.client import Server, ToolError


@pytest.mark.parametrize(("duration", "rate"), [(1.2345, 48_000), (0.5, 44_100), (0.128, 96_000)])
def test_a_real_wav_of_exactly_the_duration(server, duration, rate):
    reply = server.sc_render(code=NOTE, duration=duration, sample_rate_hz=rate)
    info = soundfile.info(reply["path"])
    assert (info.format, info.frames, info.samplerate, info.channels) == ("WAV", round(duration * rate), rate, 2)
    assert reply["measurement"]["peak_db"] == pytest.approx(
        20 * np.log10(np.abs(samples_of(reply["path"])).max()), abs=0.01
    )
    assert "\n" not in reply["summary"]


def test_the_same_seed_gives_the_same_samples_with_no_cache(tmp_path):
    code = """
        @synthdef()
        def hiss():
            Out.ar(bus=0, source=Pan2.ar(source=PinkNoise.ar() * Rand.ir(minimum=0.1, maximum=0.2)))
        score.add_synth(hiss)
        sequence(snare_drum, "xoxx", jitter_ms=9)
        for each in {"C4", "E4", "G4"}:
            play(choir, each, random.Random().random() / 9 + np.random.default_rng().random() / 9 + random.random() / 9)
    """
    with Server(tmp_path / "home", env={"SIDECHAIN_CACHE_MB": "0"}) as server:
        (_, first), (reply, again), (_, other) = (rendered(server, code, 1, seed=seed) for seed in (7, 7, 8))
    assert not any(part["cached"] for part in reply["parts"])
    assert np.array_equal(first, again)
    assert level_db(first - other) > level_db(first) - 3


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_onsets_are_exact_to_the_sample(server, rate):
    frames = [0, 640, 1279, 1921, 3333, 6400, 100 * rate // 64 * 64, 100 * rate + 1001]
    code = KNOWN + f"for frame in {frames}:\n    with score.at(frame / {rate}): score.add_synth(click)"
    _, samples = rendered(server, code, 100.1, sample_rate_hz=rate)
    assert np.flatnonzero(samples[0]).tolist() == frames


def test_a_built_in_note_moves_sample_for_sample(server):
    _, samples = rendered(server, "for frame in 0, 48_037: play(pluck_tone, 'A4', frame / 48_000, decay=0.3)", 2)
    assert np.abs(samples[:, :24_000]).max() > 0.1
    assert np.array_equal(samples[:, :24_000], samples[:, 48_037:72_037])


def test_every_render_is_under_the_ceiling(server):
    code = "sequence(supersaw_lead, 'x', [chord('Am9', 5)], amp=3); sequence(snare_drum, 'x.', amp=4)"
    reply, samples = rendered(server, code, 2)
    assert -2 < 20 * np.log10(np.abs(resample_poly(samples, 8, 1, axis=1)).max()) < -1
    assert reply["measurement"]["true_peak_db"] < -1
    assert "far over full scale" in reply["warnings"][0]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = 1\n\ny = x / 0", r"line 3: ZeroDivisionError.*\n +y = x / 0"),
        ("x = 1\nif x\n    pass", "line 2: SyntaxError"),
        ("def f():\n    chord('H7')\n\nf()", "line 2, called from line 4: 'H7' is not a chord"),
        ("\nplay(pluck_ton, 60)", "line 2: NameError.*pluck_tone"),
        ("with score.at(0):\n    score.add_synth(pluck_tone, frequency=3)", "line 2.*'frequency'.*freq, "),
        ("play(warm_pad, 60).set(cutof=3)", "line 1.*'cutof'"),
        ("play(piano, 60).set(freq=3)", "read once"),
        ("play(pluck_tone, freq=float('nan'))", "finite"),
        ("play(pluck_tone, freq='A4')", "m2h"),
        ("play(pluck_tone, 440)", "freq=440"),
        ("play(pluck_tone, 60, -1)", "0 s or later"),
        ("play(pluck_tone, decay=-1)", "decay of pluck_tone cannot be -1"),
        ("play('pluck_tone', 60)", "not an instrument"),
        ("sequence(kick_drum, 'x..y')", "cannot hold 'y'"),
        ("master(loudness=-14)", "lufs"),
        ("sampler('kick')", "samples"),
        ("mine = Score()\nwith mine.at(0): mine.add_synth(default)", "given `score`"),
        ("raise SystemExit(3)", "line 1: SystemExit"),
        ("print('so far')\nimport os; os._exit(0)", "ended before it was done"),
        ("import ctypes; ctypes.string_at(0)", "ended before it was done"),
    ],
)
def test_errors_give_the_line_and_the_cause(server, tmp_path, code, expected):
    with pytest.raises(ToolError, match=expected):
        server.sc_render(code=code, duration=1, output_file=tmp_path / "out.wav")
    assert not (tmp_path / "out.wav").exists()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            NEEDS_A_MISSING_UGEN,
            "engine failed on 'odd'.*Unheard",
        ),
        (
            "@synthdef()\ndef bad(zero=0): Out.ar(source=DC.ar(source=1) / K2A.ar(source=zero))\nplay(bad, None, 0.5)",
            "'bad' blew up at 0.500 s",
        ),
        (KNOWN + "bus = score.add_bus('audio')\nfor _ in range(9000): play(steady, out=bus)", "too many nodes"),
        ("score.add_buffer(frame_count=2**31 - 1, channel_count=64)", "allocation failed"),
    ],
)
def test_engine_failures_are_errors(server, code, expected):
    with pytest.raises(ToolError, match=expected):
        server.sc_render(code=code, duration=0.6)


def test_silent_parts_and_lost_notes_are_reported_each_time(server):
    code = NOTE + "play(harp, 60, amp=0); part('empty'); play(bell, 60, 9); print('done')\n"
    code += "short = play(closed_hat)\nwith score.at(0.9): short.set(amp=1)"
    for _ in range(2):
        reply = server.sc_render(code=code, duration=1)
        said = " ".join(reply["warnings"])
        for expected in ("'harp' is silent", "'empty' is silent", "'bell' start after the end", "was not playing"):
            assert expected in said
    assert "'harp' is silent" in reply["summary"]
    assert reply["printed"] == "done"
    assert "silent" in server.sc_render(code="pass", duration=0.1)["summary"]


def test_the_summary_judges_against_the_genre(server):
    assert "for techno" in server.sc_render(code=NOTE, duration=2, genre="Techno")["summary"]
    with pytest.raises(ToolError, match="No genre"):
        server.sc_render(code=NOTE, duration=2, genre="tekno")


def test_an_existing_file_is_kept(server, tmp_path):
    (file := tmp_path / "mine.wav").write_text("precious")
    with pytest.raises(ToolError, match="exists"):
        server.sc_render(code=NOTE, duration=1, output_file=file)
    assert file.read_text() == "precious"
    assert server.sc_render(code=NOTE, duration=1, output_file=file, overwrite=True)["path"] == str(file)


def test_supriyas_patterns_and_buffers_work(server):
    code = KNOWN + "notes = EventPattern(freq=SequencePattern([500, 700]), duration=0.25, delta=0.25, synthdef=tone)\n"
    code += "clock = OfflineClock()\nwith clock.at(): notes.play(context=score, clock=clock)"
    _, samples = rendered(server, code, 1)
    assert [round(strongest_hz(between(samples[0], start, start + 0.3))) for start in (0.1, 0.6)] == [500, 700]
    code = """
        @synthdef()
        def looped(buffer=0):
            Out.ar(source=PlayBuf.ar(buffer_id=buffer, loop=1))
        with score.at(0):
            table = score.add_buffer(frame_count=4)
            table.set_range(0, [0.1, 0.2, -0.1, -0.2])
            with score.add_synthdefs(looped):
                score.add_synth(looped, buffer=table)
    """
    assert rendered(server, code, 0.1)[1][0, :8] == pytest.approx([0.1, 0.2, -0.1, -0.2] * 2)


def test_star_imports_lagged_controls_and_spectral_ugens_work_in_indented_code(server):
    code = """
        from supriya.ugens import *
        @synthdef("ir", ("kr", 0.1))
        def filtered(pitches=(1, 2), amp=0.1):
            low, high = SinOsc.ar(frequency=pitches)
            spectrum = PV_BrickWall.kr(pv_chain=FFT.kr(source=low * 0.5 + high), wipe=-0.9)
            Out.ar(source=IFFT.ar(pv_chain=spectrum) * amp)
        play(filtered, pitches=[600, 9000], amp=0.2)
    """
    assert strongest_hz(samples_of(server.sc_render(code=code, duration=0.5)["path"])[0]) == pytest.approx(600, abs=1)


def test_a_missing_engine_or_extra_says_how_to_install_it(tmp_path):
    with Server(tmp_path / "home", env={"SIDECHAIN_SCSYNTH": str(tmp_path / "none")}) as server:
        for tool in (server.sc_render, server.sc_play):
            with pytest.raises(ToolError, match="apt install supercollider-server"):
                tool(code=NOTE, duration=1)
    without = "import sys; sys.modules['supriya'] = None; from sidechain.cli import main; main()"
    with Server(tmp_path / "home", command=("-c", without)) as server, pytest.raises(ToolError, match=r"\[compose\]"):
        server.sc_render(code=NOTE, duration=1)


def test_the_command_takes_a_script_as_windows_saves_it(server, tmp_path):
    (tmp_path / "tune.py").write_bytes(("# Étude\n" + NOTE).replace("\n", "\r\n").encode("utf-8-sig"))
    command = [sys.executable, "-m", "sidechain", "compose", "tune.py", "--duration", "1", "--json"]
    reply = json.loads(subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout)
    assert reply["path"] == str(tmp_path / "tune.wav")
    assert np.array_equal(samples_of(reply["path"]), rendered(server, NOTE, 1)[1])
    assert samples_of(reply["path"]).shape == (2, RATE)
