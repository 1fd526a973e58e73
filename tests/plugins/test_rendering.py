"""Renders, asserted on their samples."""

import math

import mido
import numpy as np
import pyloudnorm
import pytest
import soundfile

from tests.support.client import ToolError
from tests.support.plugins import RATE, db, frequency_of, misbehaving, noise, read_wav, write_wav

DRY = noise()


@pytest.fixture
def dry(tmp_path):
    return write_wav(tmp_path / "dry.wav", DRY)


@pytest.mark.parametrize(
    "name", ["Gain", "Smoothing", "Smoothing Until Reset", "State Next Block", "State On Message Loop", "Forgetful"]
)
def test_an_edit_is_there_from_the_first_sample(server, load, render, dry, name):
    load(misbehaving(name))
    for gain_db in (-20, 6, -6):
        server.set_param(id="Trim" if name == "Forgetful" else "Gain", real=gain_db)
        np.testing.assert_allclose(render(input_file=dry), DRY * 10 ** (gain_db / 20), atol=1e-5)


@pytest.mark.parametrize(
    ("plugin", "knob"),
    [
        (misbehaving("Leaky"), "Gain"),
        (misbehaving("Slow Load"), "Gain"),
        ("Sidechain Synth", "Cutoff"),
        ("ZamComp", "Threshold"),
        ("Calf Filter", "Frequency"),
        ("GLAME Butterworth Lowpass", "cutoff"),
        ("Calf Reverb", "Decay time"),
        ("MDA JX10", "VCF Freq"),
    ],
    ids=lambda each: each.rpartition("#")[2],
)
def test_a_then_b_then_a(server, load, render, plugin, knob):
    load(plugin)
    takes = []
    for position in (0.3, 0.7, 0.3):
        server.set_param(id=knob, normalized=position)
        takes.append(render(duration_ms=500, max_tail_ms=0))
    np.testing.assert_array_equal(takes[0], takes[2])
    assert not np.array_equal(takes[0], takes[1])


@pytest.mark.parametrize("rate", [8000, 44_100, 96_000])
@pytest.mark.parametrize(("mode", "frames"), [("Short", 64), ("Long", 5000)])
def test_latency_is_compensated(server, load, tmp_path, rate, mode, frames):
    load(misbehaving("Latency"), {"Mode": mode})
    long = noise(frames=300_001)
    reply = server.render_and_measure(
        input_file=write_wav(tmp_path / "in.wav", long, rate), output_file=tmp_path / "o.wav"
    )
    np.testing.assert_array_equal(read_wav(reply["path"]), long)
    assert (reply["sample_rate_hz"], reply["latency_ms"]) == (rate, pytest.approx(frames / rate * 1000, abs=0.001))
    assert "identical to the input" in reply["summary"]


def test_a_changed_output_is_not_called_identical(server, load):
    load(misbehaving("Gain"), {"Gain": "-0.1 dB"})
    assert "identical" not in server.render_and_measure()["summary"]


@pytest.mark.parametrize("reports", ["On", "Off"])
def test_a_file_keeps_an_echo_that_comes_after_a_gap(load, render, dry, reports):
    load(misbehaving("Echo"), {"Time": "3 s", "Report Tail": reports})
    wet = render(input_file=dry)
    assert wet.shape[1] == pytest.approx(4 * RATE, abs=2)
    np.testing.assert_allclose(wet[:, 3 * RATE : 4 * RATE - 2], DRY[:, :-2] / 2, atol=1e-6)


def test_an_endless_tail_is_capped_and_faded(server, load, tmp_path):
    load(misbehaving("Endless Tail"))
    reply = server.render_and_measure(output_file=tmp_path / "o.wav")
    wet = read_wav(reply["path"])
    assert wet.shape[1] == 32 * RATE
    assert np.abs(wet[:, -10:]).max() < 0.002 < np.abs(wet[:, -2000:]).max()
    assert "still sounding after 30 s" in reply["summary"]


def test_the_playhead_runs_at_the_tempo(load, render):
    load(misbehaving("Needs Playhead"))
    wet = render(tempo_bpm=90, max_tail_ms=0)
    assert frequency_of(wet[0]) == pytest.approx(360, abs=0.1)
    assert wet[1, RATE] * 100 == pytest.approx(1.5, abs=0.02)


def test_a_mono_plugin_gets_a_copy_for_each_channel(load, render, dry):
    load(misbehaving("Mono"), {"Gain": "-20 dB"})
    np.testing.assert_allclose(render(input_file=dry), DRY / 10, atol=1e-6)
    assert len(render()) == 1


def test_other_channel_counts(server, load, render, dry, tmp_path):
    load(misbehaving("Seven Out"))
    np.testing.assert_allclose(render(input_file=dry), [*DRY, *(DRY[0] / c for c in range(2, 7))], atol=1e-6)
    load(misbehaving("Gain"), {"Gain": "-20 dB"})
    np.testing.assert_allclose(
        render(input_file=write_wav(tmp_path / "mono.wav", DRY[:1])), DRY[[0, 0]] / 10, atol=1e-6
    )
    np.testing.assert_allclose(render(input_file=write_wav(tmp_path / "6.wav", noise(6))), noise(6) / 10, atol=1e-6)
    with pytest.raises(ToolError, match=r"takes 2 channels.*has 5"):
        server.render_and_measure(input_file=write_wav(tmp_path / "5.wav", noise(5)))


def test_a_sidechain_file(server, load, render, dry, tmp_path):
    key = noise(seed=2)
    load(misbehaving("Sidechain Bus"))
    key_file = write_wav(tmp_path / "key.wav", key)
    np.testing.assert_allclose(render(input_file=dry, sidechain_file=key_file), DRY * np.abs(key), atol=1e-6)
    load(misbehaving("Gain"))
    with pytest.raises(ToolError, match="no plugin here has a sidechain"):
        server.render_and_measure(sidechain_file=key_file)


@pytest.mark.parametrize(
    ("plugin", "settings"),
    [
        ("urn:zamaudio:ZamCompX2", {"Sidechain": "1", "Threshold": "-30 dB", "Ratio": "10"}),
        ("LSP Sidechain Compressor Stereo", {"Sidechain type": "External", "Attack threshold": "-30 dB"}),
    ],
)
def test_a_real_compressor_ducks_to_its_sidechain(load, render, tmp_path, plugin, settings):
    load(plugin, settings)
    key = np.hstack([np.zeros((2, RATE), np.float32), 4 * noise(seed=2)])
    wet = render(input="sine", input_rms_db=-40, sidechain_file=write_wav(tmp_path / "key.wav", key))
    assert db(wet[:, RATE // 2 : RATE]) == pytest.approx(-40, abs=0.5)
    assert db(wet[:, 3 * RATE // 2 : 2 * RATE]) < -48


def test_a_sidechain_that_does_nothing_is_pointed_out(server, load, dry):
    load("urn:zamaudio:ZamCompX2", {"Threshold": "-40 dB"})
    assert "sidechain made no difference" in server.render_and_measure(sidechain_file=dry)["summary"]
    server.set_param(id="Sidechain", choice="On")
    assert "sidechain" not in server.render_and_measure(sidechain_file=dry)["summary"]


def test_an_effect_that_takes_midi_and_a_synth_that_takes_audio(load, render, dry):
    load(misbehaving("MIDI Gate"))
    wet = render(input_file=dry, notes=[{"note": 60, "start_ms": 250, "gate_ms": 250}])
    np.testing.assert_allclose(wet, DRY * np.repeat([0.25, 1, 0.25, 0.25], RATE // 4), atol=1e-6)
    load(misbehaving("Synth With Input"))
    assert frequency_of(render(note="A4")[0]) == pytest.approx(440, abs=0.1)
    assert frequency_of((render(note="A4", gate_ms=900, input_file=dry) - DRY)[0]) == pytest.approx(440, abs=0.1)


def test_a_note_is_exact_to_the_sample(load, render):
    load(misbehaving("Sine"))
    wet = render(notes=[{"note": 69, "start_ms": 100.5, "gate_ms": 200, "velocity": 127}])[0]
    start, length = round(0.1005 * RATE), RATE // 5
    expected = np.zeros(2 * RATE)
    expected[start : start + length] = 0.25 * np.sin(2 * np.pi * 440 * np.arange(length) / RATE)
    np.testing.assert_allclose(wet, expected, atol=1e-4)


def test_bend_pressure_and_controllers(load, render):
    load(misbehaving("Sine"))
    note = {"note": 69, "gate_ms": 2000, "velocity": 127}
    assert frequency_of(render(notes=[note | {"bend_st": -1.5}])[0]) == pytest.approx(440 * 2 ** (-1.5 / 12), abs=0.1)
    assert np.abs(render(notes=[note | {"pressure": 127}])).max() == pytest.approx(0.5, abs=0.001)
    wet = render(notes=[note], cc=[{"number": 7, "value": 0, "start_ms": 333}])[0]
    assert np.flatnonzero(wet)[-1] == round(0.333 * RATE) - 1
    glide = render(notes=[note | {"bend_end_st": 2}])[0]
    assert frequency_of(glide[round(0.95 * RATE) : round(1.05 * RATE)]) == pytest.approx(440 * 2 ** (1 / 12), abs=1)


def test_mpe_bends_each_note_of_a_chord_by_itself(server, load, render):
    load(misbehaving("Sine"))
    chord = [{"note": 57, "bend_st": 0}, {"note": 69, "bend_st": 7, "pressure": 127}]
    with pytest.raises(ToolError, match="mpe"):
        server.render_and_measure(notes=chord)
    spectrum = np.abs(np.fft.rfft(render(notes=chord, mpe=True)[0, : RATE // 2] * np.hanning(RATE // 2), RATE * 10))
    low, high = np.argmax(spectrum[:3000]), 3000 + np.argmax(spectrum[3000:])
    assert (low / 10, high / 10) == pytest.approx((220, 440 * 2 ** (7 / 12)), abs=0.3)
    assert spectrum[high] / spectrum[low] == pytest.approx(2, rel=0.01)


def test_a_midi_file_follows_its_tempo_map(server, load, render, tmp_path):
    song = mido.MidiFile(ticks_per_beat=100)
    song.add_track().extend(
        [mido.MetaMessage("set_tempo", tempo=1_000_000), mido.MetaMessage("set_tempo", tempo=250_000, time=200)]
    )
    song.add_track().extend(
        [mido.Message("note_on", note=81, time=300), mido.Message("note_on", note=81, velocity=0, time=200)]
    )
    song.save(tmp_path / "song.MID")
    load(misbehaving("Sine"))
    wet = render(midi_file=tmp_path / "song.MID")[0]
    assert np.flatnonzero(wet)[[0, -1]] / RATE == pytest.approx([2.25, 2.75], abs=1e-4)
    assert frequency_of(wet) == pytest.approx(880, abs=0.1)
    (tmp_path / "cut.mid").write_bytes((tmp_path / "song.MID").read_bytes()[:-9])
    with pytest.raises(ToolError, match="as a MIDI file"):
        server.render_and_measure(midi_file=tmp_path / "cut.mid")


def test_a_plugin_that_loads_in_the_background_is_waited_for(load, render):
    load(misbehaving("Background Loading"))
    first, second = render(), render()
    assert np.flatnonzero(first[0])[0] == 1
    np.testing.assert_array_equal(first, second)


def test_measures_agree_with_theory_and_another_meter(server, load, tmp_path):
    load(misbehaving("Gain"), {"Gain": "-6 dB"})
    for hz, band in ((100, "low_db"), (1000, "mid_db"), (5000, "high_db")):
        reply = server.render_and_measure(
            input="sine", input_hz=hz, input_rms_db=-10, output_file=tmp_path / f"{hz}.wav"
        )
        measured = reply["measurement"]
        assert (measured["rms_db"], measured[band], measured["peak_db"]) == pytest.approx((-16, -16, -12.99), abs=0.05)
        assert measured["centroid_hz"] == pytest.approx(hz, rel=0.01)
        reference = pyloudnorm.Meter(RATE).integrated_loudness(read_wav(reply["path"]).T)
        assert measured["lufs"] == pytest.approx(reference, abs=0.1)
        assert (measured["silent"], measured["clipped"]) == (False, False)
    assert server.render_and_measure(input="sine", input_rms_db=6)["measurement"]["clipped"]
    silence = server.render_and_measure(input="silence")
    assert (silence["measurement"]["silent"], silence["measurement"]["lufs"]) == (True, None)
    assert "silen" in silence["reasons"]["lufs"]


def test_opposite_phase_is_not_silence(server, load):
    load(misbehaving("Opposite Phase"))
    measured = server.render_and_measure(input="sine")["measurement"]
    assert (measured["silent"], measured["rms_db"]) == (False, -24)
    assert measured["centroid_hz"] == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("output", ["NaN", "Infinity"])
def test_output_that_is_not_finite_is_reported(server, load, tmp_path, output):
    load(misbehaving("Not Finite"), {"Output": output})
    reply = server.render_and_measure(output_file=tmp_path / "o.wav", max_tail_ms=0)
    assert "not finite" in reply["summary"].lower()
    assert reply["measurement"]["non_finite_samples"] == 2 * 96
    assert np.isfinite(read_wav(reply["path"])).all()


def test_the_frequency_response_and_the_picture(server, load):
    load(misbehaving("Filter"), {"Cutoff": "1 kHz"})
    gains = {row["frequency_hz"]: row["gain_db"] for row in server.render_and_measure(response=True)["response"]}
    assert (gains[125], gains[1000], gains[2000]) == pytest.approx((-0.07, -3.01, -7.02), abs=0.1)
    assert server.raw("render_and_measure", view=True).content[1].mime_type == "image/png"


def test_modulation_is_measured_on_the_default_note(server, load):
    load("Sidechain Synth", {"LFO Rate": "0.5 Hz", "LFO to Pitch": "40 cents"})
    measured = server.render_and_measure(temporal=True)["measurement"]
    assert measured["vibrato_rate_hz"] == pytest.approx(0.5, rel=0.02)
    assert measured["vibrato_depth_cents"] == pytest.approx(40, rel=0.1)
    load("Calf Pulsator", {"Timing": "Hz", "Frequency": "3 Hz"})
    assert server.render_and_measure(temporal=True)["measurement"]["tremolo_rate_hz"] == pytest.approx(3, rel=0.02)


def test_automation_glides_in_real_units_and_leaves_the_patch(server, load, render, tmp_path):
    load(misbehaving("Gain"))
    steady = write_wav(tmp_path / "dc.wav", np.full((2, RATE), 0.5, np.float32))
    points = [{"id": "Gain", "time_ms": 750, "text": "-40 dB"}, {"id": "Gain", "time_ms": 250, "real": -10}]
    gain_db = 20 * np.log10(render(input_file=steady, automation=points)[0] / 0.5)
    np.testing.assert_allclose(gain_db, np.interp(np.arange(RATE) / RATE, [0.25, 0.75], [-10, -40]), atol=0.05)
    assert server.get_param(id="Gain")["real"] == 0


def test_automation_of_a_frequency_is_even_in_octaves(load, render):
    load("Calf Filter", {"Mode": "12dB/oct Lowpass", "Inertia": "5"})
    points = [{"id": "freq", "time_ms": 0, "real": 100}, {"id": "freq", "time_ms": 2000, "real": 10_000}]
    wet = render(input="sine", automation=points)
    assert db(wet[:, RATE - 480 : RATE + 480]) == pytest.approx(-24 - 10 * math.log10(2), abs=0.4)


def test_files_are_never_lost(server, load, dry, tmp_path):
    load(misbehaving("Gain"), {"Gain": "20 dB"})
    for arguments, message in [
        ({"output_file": dry}, "exists"),
        ({"output_file": dry, "input_file": dry, "overwrite": True}, "input"),
        ({"output_file": tmp_path / "o.txt"}, "must end in"),
        ({"output_file": "o.wav"}, "absolute"),
        ({"output_file": "/usr/lib/../share/o.wav"}, "system folder"),
        ({"output_file": tmp_path / "o.flac", "input_file": dry}, "clip|full scale"),
        ({"input_file": "https://localhost/a.wav"}, "local"),
        ({"note": 60}, "takes no MIDI"),
        ({"input": "sine", "input_file": dry}, "not both"),
    ]:
        with pytest.raises(ToolError, match=message):
            server.render_and_measure(**arguments)
    np.testing.assert_array_equal(read_wav(dry), DRY)
    assert [file.name for file in tmp_path.iterdir() if file.is_file()] == ["dry.wav"]


def test_a_cut_off_input_is_named(server, load, tmp_path):
    load(misbehaving("Gain"))
    soundfile.write(tmp_path / "cut.wav", DRY.T, RATE)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "cut.wav").read_bytes()[:100_000])
    assert "truncated" in server.render_and_measure(input_file=tmp_path / "cut.wav")["summary"]


@pytest.mark.parametrize("plugin", [misbehaving("Sine"), "MDA DX10"])
def test_music_that_outlasts_the_duration_is_released_there(server, load, tmp_path, plugin):
    load(plugin)
    notes = [{"note": 69, "start_ms": start_ms, "gate_ms": 20_000} for start_ms in (0, 3000)]
    pedal = [{"number": 64, "value": 127}]
    reply = server.render_and_measure(notes=notes, cc=pedal, duration_ms=500, output_file=tmp_path / "cut.wav")
    wet = read_wav(reply["path"])
    assert db(wet[:, RATE // 4 : RATE // 2]) > -40
    assert wet.shape[1] < 3 * RATE
    assert "warnings" not in reply


def test_a_chain_waits_for_its_instrument_and_names_a_bypassed_one(server, load):
    load(misbehaving("Gain"))
    server.edit_chain(edits=[{"op": "add", "plugin": misbehaving("Background Loading"), "position": 1}])
    server.edit_chain(edits=[{"op": "add", "plugin": misbehaving("Synth With Input"), "slot": "second"}])
    server.edit_chain(edits=[{"op": "bypass", "slot": "second"}])
    reply = server.render_and_measure(velocity=127)
    assert reply["measurement"]["peak_db"] == pytest.approx(-12.04, abs=0.02)
    assert reply["warnings"] == ["The instrument Synth With Input is bypassed, so it played nothing."]
    assert reply["summary"].endswith(reply["warnings"][0])


def test_automation_of_a_whole_number_passes_through_its_steps(load, render):
    load("Sidechain Synth", {"Osc 1 Wave": "Sine", "Osc 2 Wave": "Sine", "Osc Mix": "100 %"})
    points = [{"id": "Osc 2 Semitones", "time_ms": time_ms, "real": real} for time_ms, real in ((0, 0), (2000, 4))]
    middle = render(note=69, automation=points)[0, round(0.85 * RATE) : round(1.2 * RATE)]
    assert frequency_of(middle) == pytest.approx(440 * 2 ** (2 / 12), rel=0.01)
