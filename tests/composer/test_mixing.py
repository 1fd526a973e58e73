"""The sequencer, ramps, sampler and master bus, on signals whose results are known."""

import numpy as np
import pyloudnorm
import pytest
import soundfile

from tests.composer.support import KNOWN, RATE, between, level_db, rendered, strongest_hz
from tests.support.client import ToolError


def test_swing_accents_and_ghosts(server):
    _, samples = rendered(server, KNOWN + "tempo(120); sequence(click, 'Xx.o', swing=0.5, accent=1.5)", 1)
    onsets = np.flatnonzero(samples[0])
    assert onsets.tolist() == [0, 9000, 21_000, 24_000, 33_000, 45_000]
    assert samples[0, onsets] == pytest.approx([0.75, 0.5, 0.225] * 2, abs=0.002)


def test_notes_take_turns_and_ties_hold_them(server):
    _, samples = rendered(server, KNOWN + "tempo(60); sequence(tone, 'x_..x...', 'A4 E5')", 2)
    assert strongest_hz(between(samples[0], 0, 0.45)) == pytest.approx(440, abs=0.5)
    assert strongest_hz(between(samples[0], 1, 1.2)) == pytest.approx(659.26, abs=0.5)
    assert level_db(between(samples, 0.3, 0.44)) == pytest.approx(-15.05, abs=0.1)
    assert not between(samples, 0.47, 1).any()
    assert not between(samples, 1.24, 2).any()


def test_ramps_move_within_a_note(server):
    _, samples = rendered(server, KNOWN + "play(steady, None, 0.25, amp=ramp(0.1, 0.5, 0.5, 1.5))", 2)
    assert samples[0, [14_400, 24_000, 48_000, 84_000]] == pytest.approx([0.1, 0.1, 0.3, 0.5], abs=0.001)
    _, samples = rendered(server, KNOWN + "play(tone, freq=ramp(200, 3200, exponential=True))", 2)
    assert strongest_hz(between(samples[0], 0.98, 1.02)) == pytest.approx(800, rel=0.01)


def test_faders_fades_and_the_pump(server):
    code = "pad = part('pad', gain_db=ramp(0, -20, 2, 3)); pad.play(steady); master(fade_in_s=0.2, gain_db=6)\n"
    _, samples = rendered(server, KNOWN + code + "play(click, None, 1, amp=0); pump(click, 12, 0.4)", 4)
    gains_db = 20 * np.log10(samples[0, np.round(np.array([0.1, 0.9, 1, 1.4, 2.5, 3.5]) * RATE).astype(int)] / 0.25)
    assert gains_db == pytest.approx([0, 6, -6, 6, -4, -14], abs=0.05)
    assert abs(samples[0, -1]) < 1e-3


def test_the_echo_repeats_in_time_and_falls_by_its_feedback(server):
    code = "part('a', echo=1).play(tone, None, 0, 0.05); tempo(100); master(echo_feedback=0.5, echo_cutoff_hz=20000)"
    _, samples = rendered(server, KNOWN + code, 2)
    repeats = [between(samples, 0.45 * count, 0.45 * count + 0.06) for count in (1, 2, 3)]
    assert np.diff([level_db(each) for each in repeats]) == pytest.approx([-6, -6], abs=0.3)
    assert [level_db(left) > level_db(right) for left, right in repeats] == [True, False, True]
    assert np.argmax(np.abs(samples[0, 4800:]) > 1e-4) + 4800 == pytest.approx(0.45 * RATE, abs=8)


@pytest.mark.parametrize("reverb_s", [1, 4])
def test_the_reverb_decays_in_its_time_and_is_wide(server, reverb_s):
    code = f"part('a', reverb=1).play(clap, decay=0.05); master(reverb_s={reverb_s}, reverb_cutoff_hz=20000)"
    _, samples = rendered(server, code, 0.3 + reverb_s)
    early, late = (between(samples, 0.2 + share * reverb_s, 0.2 + (share + 0.15) * reverb_s) for share in (0.05, 0.55))
    assert level_db(early) - level_db(late) == pytest.approx(30, abs=4)
    assert abs(np.corrcoef(early)[0, 1]) < 0.35


@pytest.mark.parametrize("lufs", [-23, -11])
def test_the_master_reaches_a_loudness(server, lufs):
    code = f"sequence(kick_drum, 'x...'); play(warm_pad, chord('Am'), 0, 4, amp=0.1); master(lufs={lufs})"
    reply, samples = rendered(server, code, 4)
    assert pyloudnorm.Meter(RATE).integrated_loudness(samples.T) == pytest.approx(lufs, abs=0.3)
    assert reply["measurement"]["true_peak_db"] < -1


@pytest.mark.parametrize(
    ("effect", "change_db"),
    [("'highpass', cutoff=1000", -3), ("lambda signal, gain=1: signal * gain, gain=0.5", -6), ("'tape'", -0.3)],
)
def test_an_effect_changes_only_its_own_part(server, effect, change_db):
    code = f"part('a').effect({effect}).play(tone, None, 0, 0.5); part('b').play(tone, None, 1, 0.5)"
    _, samples = rendered(server, KNOWN + code, 2)
    levels_db = [level_db(between(samples, start, start + 0.3)) for start in (0.1, 1.1)]
    assert levels_db == pytest.approx([-15.05 + change_db, -15.05], abs=0.2)


def test_the_sampler_plays_a_file_as_it_is(server, tmp_path):
    noise = np.random.default_rng(1).uniform(-0.3, 0.3, (2, 9600)).astype(np.float32)
    soundfile.write(file := tmp_path / "my hit.wav", noise.T, RATE, "FLOAT")
    _, samples = rendered(server, "play(sampler('my hit'), None, 1001 / 48000)", 0.5, samples=[file])
    assert samples[:, 1001:10_598] == pytest.approx(noise[:, :-3], abs=1e-6)
    assert not samples[:, :1001].any()
    assert not samples[:, 11_090:].any()


def test_the_sampler_transposes_any_format_at_any_rate(server, tmp_path):
    soundfile.write(file := tmp_path / "a.mp3", 0.5 * np.sin(2 * np.pi * 440 * np.arange(22_050) / 22_050), 22_050)
    code = "a = sampler('a.mp3', root='A4'); play(a, 'A5'); play(a, 'A3', 1, 0.5); play(a, None, 2, rate=-1)"
    _, samples = rendered(server, code, 3, samples=[file])
    heard_hz = [strongest_hz(between(samples[1], start + 0.1, start + 0.45)) for start in range(3)]
    assert heard_hz == pytest.approx([880, 220, 440], abs=0.5)
    assert level_db(between(samples, 0.6, 1)) < -90
    assert level_db(between(samples, 1.6, 2)) < -90


def test_the_code_can_make_its_own_sample(server):
    code = """
        import soundfile
        soundfile.write("made.wav", np.full(4800, 0.25), 48000, "FLOAT")
        @synthdef()
        def once(buffer=0): Out.ar(source=PlayBuf.ar(buffer_id=buffer, done_action=2))
        play(once, buffer=score.add_buffer(file_path="made.wav"))
    """
    assert rendered(server, code, 0.2)[1][0, 100:4700] == pytest.approx(0.25)
    assert rendered(server, code.replace("0.25", "0.5"), 0.2)[1][0, 100:4700] == pytest.approx(0.5)


def test_a_sample_that_is_not_audio_is_an_error(server, tmp_path):
    (tmp_path / "notes.wav").write_text("not sound")
    with pytest.raises(ToolError, match=r"notes\.wav"):
        server.sc_render(code="pass", duration=1, samples=[tmp_path / "notes.wav"])
