"""Stems, MIDI files and hosted plugins."""

import mido
import numpy as np
import pytest

from tests.composer.support import KNOWN, NOTE, between, level_db, rendered, samples_of, strongest_hz
from tests.support.client import ToolError

PIECE = """
tempo(90)
part("../Keys", reverb=0.4, gain_db=-4).play(piano, "C4 E4", beats(1), beats(2), amp=0.15)
part("keys").play(organ, "G4", 0, beats(3))
part("keys").play(organ, "G4", beats(2), beats(2))
sequence(kick_drum, "x...", end_s=beats(2))
pump(kick_drum)
master(gain_db=-6)
"""


def test_stems_add_up_to_the_mix_and_replace_nothing(server, tmp_path):
    reply, mix = rendered(server, PIECE, 3, stems_folder=tmp_path / "stems")
    names = ["01_Keys.wav", "02_keys.wav", "03_kick_drum.wav", "04_reverb_and_echo.wav"]
    assert list(reply["stems"].values()) == [str(tmp_path / "stems" / name) for name in names]
    assert np.abs(sum(map(samples_of, reply["stems"].values())) - mix).max() < 1e-6
    with pytest.raises(ToolError, match="exists"):
        server.sc_render(code=PIECE, duration=1, stems_folder=tmp_path / "stems", output_file=tmp_path / "mix.wav")
    assert not (tmp_path / "mix.wav").exists()


def test_notes_as_midi(server, tmp_path):
    song = mido.MidiFile(server.sc_render(code=PIECE, duration=3, midi_file=tmp_path / "notes.mid")["midi_file"])
    assert mido.tempo2bpm(song.tracks[0][0].tempo) == pytest.approx(90, abs=0.001)

    def switches(track):
        beats = np.cumsum([each.time for each in track]) / song.ticks_per_beat
        return [(beat, each.note, each.velocity) for beat, each in zip(beats, track, strict=True) if not each.is_meta]

    keys, organ, kick = song.tracks[1:]
    assert sorted(switches(keys)) == [(1, 60, 71), (1, 64, 71), (3, 60, 0), (3, 64, 0)]
    assert switches(organ) == [(0, 67, 100), (2, 67, 0), (2, 67, 100), (4, 67, 0)]
    assert (kick.name, kick[1].channel, switches(kick)[::2]) == ("kick_drum", 9, [(0, 36, 100), (1, 36, 100)])


def test_a_plugin_plays_a_part_with_its_present_patch(server):
    server.load_plugin(plugin="Sidechain Synth", instance="synth")
    code = "part('lead', gain_db=-3).play(plugin('synth'), 'A3', 0.5, 0.5)"
    reply, bright = rendered(server, code, 1.5)
    assert level_db(between(bright, 0, 0.5)) < -120
    assert strongest_hz(between(bright[0], 0.6, 1)) == pytest.approx(220, abs=2)
    assert server.sc_render(code=code, duration=1.5)["parts"][0]["cached"]
    server.set_param(id="cutoff", real=200)
    darker = server.sc_render(code=code, duration=1.5)
    assert darker["measurement"]["centroid_hz"] < 0.6 * reply["measurement"]["centroid_hz"]


def test_a_part_goes_through_a_plugin(server):
    server.load_plugin(plugin="http://drobilla.net/plugins/mda/Overdrive", instance="amp")
    server.set_param(id="Drive", normalized=1)
    code = (
        "part('a', through={!r}).play(sub_bass, 'A3', 0, 0.8, drive=0); part('b').play(sub_bass, 'A3', 1, 0.8, drive=0)"
    )
    (_, dry), (_, wet) = (rendered(server, code.format(name), 2) for name in (None, "amp"))
    assert np.array_equal(between(dry, 1, 2), between(wet, 1, 2))
    third_db = [
        20 * np.log10(np.abs(np.fft.rfft(between(each[0], 0.2, 0.7)))[[330, 110]]) @ [1, -1] for each in (dry, wet)
    ]
    assert third_db[1] > third_db[0] + 15


def test_a_plugin_that_is_not_loaded_is_an_error(server):
    with pytest.raises(ToolError, match=r"absent|No plugin is loaded"):
        server.sc_render(code=NOTE + "play(plugin('absent'), 60)", duration=1)


def test_stems_open_as_an_editor_project(server, tmp_path):
    reply, mix = rendered(server, PIECE, 3, open_project=True)
    with pytest.raises(ToolError, match="line 1"):
        server.sc_render(code="1 / 0", duration=1, open_project=True)
    project = server.get_project()
    assert (project["path"], project["duration_s"], project["track_count"]) == (reply["project"], 3, 4)
    assert project["tracks"][2]["name"] == "kick_drum"
    assert np.abs(samples_of(server.export_audio(output_file=tmp_path / "out.wav")["path"]) - mix).max() < 1e-4


def test_a_note_ended_by_the_code_has_that_length_in_midi(server, tmp_path):
    code = KNOWN + "held = score.add_synth(tone, freq=440)\nwith score.at(1.5): held.free()"
    song = mido.MidiFile(server.sc_render(code=code, duration=2, midi_file=tmp_path / "notes.mid")["midi_file"])
    assert [(each.note, each.time) for each in song if not each.is_meta] == [(69, 0), (69, pytest.approx(1.5))]
