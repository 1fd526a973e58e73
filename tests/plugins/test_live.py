"""play_note and all_notes_off, judged by recordings of a JACK server."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import mido
import numpy as np
import psutil
import pytest

from tests.support.client import ToolError
from tests.support.jack import Jack
from tests.support.plugins import db, frequency_of, is_gone, misbehaving, plugin_server
from tests.support.waiting import wait_until

RATE = 44_100  # not the rate that plugins are loaded at
SINE_DB = 20 * np.log10(0.25 / np.sqrt(2))  # the test plugin at full velocity


@pytest.fixture(scope="module")
def jack():
    with Jack(RATE, period=1024) as running:
        yield running


@pytest.fixture(scope="module")
def env(jack, tmp_path_factory):
    """ALSA is given no devices, so that no test ever sounds on real loudspeakers."""
    empty = tmp_path_factory.mktemp("alsa") / "empty.conf"
    empty.touch()
    return jack.env | {"ALSA_CONFIG_PATH": str(empty)}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, env):
    with plugin_server(tmp_path_factory.mktemp("home"), **env) as server:
        yield server


@pytest.fixture
def server(shared):
    yield shared
    shared.unload_plugin()


def load(server, *names):
    pid = server.load_plugin(plugin=misbehaving(names[0]))["pid"]
    if names[1:]:
        server.edit_chain(edits=[{"op": "add", "plugin": misbehaving(name)} for name in names[1:]])
    return pid


def heard(jack):
    return jack.record(1).samples[0]


def level_db(wave, hz):
    """The RMS of the partial at `hz`."""
    window = np.hanning(len(wave))
    amplitude = 2 * abs(np.sum(wave * window * np.exp(-2j * np.pi * hz * np.arange(len(wave)) / RATE))) / window.sum()
    return 20 * np.log10(amplitude / np.sqrt(2) + 1e-12)


def roughness(wave, hz=440):
    """0 for an unbroken sine; about the size of the largest jump in one."""
    return np.abs(wave[2:] - 2 * np.cos(2 * np.pi * hz / RATE) * wave[1:-1] + wave[:-2]).max()


@contextmanager
def recording(jack, seconds):
    """A future of the left channel, which has begun when the block does."""
    ports = jack.playing_ports()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(lambda: jack.record(seconds, ports).samples[0])
        wait_until(lambda: any(port.startswith("jackrec") for port in jack.ports()))
        time.sleep(0.2)
        yield future


def test_a_held_note_sounds_in_tune_follows_edits_and_is_silenced(server, jack):
    load(server, "Sine")
    played = server.play_note(note="A4", velocity=127, hold=True)
    assert played == {"device": "JACK: system", "sample_rate_hz": RATE, "block_frames": 1024, "duration_ms": None}
    left, right = jack.record(1).samples
    assert frequency_of(left, RATE) == pytest.approx(440, abs=0.1)
    assert db(left) == pytest.approx(SINE_DB, abs=0.05)
    assert np.array_equal(left, right)

    assert server.set_param(id="Gain", real=-12)["text"] == "-12.00 dB"
    assert db(heard(jack)) == pytest.approx(SINE_DB - 12, abs=0.05)
    assert server.all_notes_off() == {"ended": 1}
    assert not heard(jack).any()
    assert server.play_note(note=57, velocity=127, gate_ms=100, wait=True)["peak_db"] == pytest.approx(-24, abs=0.1)


def test_a_phrase_keeps_its_timing_to_the_frame(server, jack, tmp_path):
    load(server, "Sine")
    song = mido.MidiFile(ticks_per_beat=500)  # at 120 bpm, a tick a millisecond
    song.add_track().extend(
        mido.Message(kind, note=69, velocity=127, time=ms)
        for kind, ms in [("note_on", 0), ("note_off", 100), ("note_on", 130), ("note_off", 70)]
    )
    song.save(tmp_path / "two.mid")
    server.play_note()
    server.all_notes_off()
    with recording(jack, 3) as wave:
        assert server.play_note(midi_file=tmp_path / "two.mid")["duration_ms"] == 300
    sounding = np.flatnonzero(wave.result())
    assert wave.result()[sounding[0] :][:100].max() == pytest.approx(0.25, abs=0.001)  # unmuting spares the attack
    gap = np.argmax(np.diff(sounding))
    edges = sounding[[gap, gap + 1, -1]] - sounding[0]
    assert edges == pytest.approx(np.array([0.1, 0.23, 0.3]) * RATE, abs=3)


def test_reads_writes_saves_and_renders_leave_the_stream_unbroken(server, jack):
    load(server, "Sine", "Texts")
    server.play_note(note=69, velocity=127, hold=True)
    with recording(jack, 2) as wave:
        while not wave.done():
            server.set_params(params=[{"id": "Frequency", "real": 100}, {"id": "Time", "real": 20}])
            server.set_param(id="Frequency", real=2000)
            server.save_state(name="meanwhile")
            assert server.render_and_measure(note=40, duration_ms=200)["measurement"]["silent"] is False
    assert db(wave.result()) == pytest.approx(SINE_DB, abs=0.05)
    assert roughness(wave.result()) < 1e-4


def test_patch_loads_and_chain_edits_fade_instead_of_clicking(server, jack):
    load(server, "Sine")
    server.save_state(name="plain")
    server.play_note(note=69, velocity=127, hold=True)
    with recording(jack, 2) as wave:
        while not wave.done():
            server.edit_chain(edits=[{"op": "add", "plugin": misbehaving("Opposite Phase")}])
            server.load_state(name="plain")
    assert roughness(wave.result()) < 0.003  # a cut would be up to 0.25
    assert np.abs(wave.result()).max() == pytest.approx(0.25, abs=0.001)


def test_the_whole_chain_plays(server, jack):
    load(server, "Sine", "Gain", "Opposite Phase")
    server.set_param(id="gain/0", real=-6)
    server.play_note(note=69, velocity=127, hold=True)
    left, right = jack.record(1).samples
    assert db(left) == pytest.approx(SINE_DB - 6, abs=0.05)
    assert np.array_equal(left, -right)

    server.edit_chain(edits=[{"op": "bypass", "slot": "gain"}, {"op": "remove", "slot": "opposite-phase"}])
    left, right = jack.record(1).samples
    assert level_db(left, 440) == pytest.approx(SINE_DB, abs=0.05)
    assert np.array_equal(left, right)


@pytest.mark.parametrize(("plugin", "gain"), [(misbehaving("Mono"), "0"), ("urn:zamaudio:ZamComp", "Makeup")])
def test_a_mono_effect_keeps_both_channels(server, jack, plugin, gain):
    def assert_level(expected_db):
        left, right = jack.record(1).samples
        assert db(left) == pytest.approx(expected_db, abs=0.1)
        assert np.allclose(left, -right, atol=1e-5)

    load(server, "Sine", "Opposite Phase")  # whose channels cancel if they are mixed
    server.edit_chain(edits=[{"op": "add", "slot": "mono", "plugin": plugin}])
    server.set_param(id=f"mono/{gain}", real=3)
    server.save_state(name="mono")
    server.play_note(note=69, velocity=127, hold=True)
    server.set_param(id=f"mono/{gain}", real=6)
    assert_level(SINE_DB + 6)
    server.load_state(name="mono")
    assert_level(SINE_DB + 3)


def test_a_write_while_playing_reaches_the_saved_state_and_its_side_effects_are_undone(server):
    load(server, "Sine", "Hidden State", "Macro")
    server.play_note(hold=True)
    press = [("Capture", "On"), ("Capture", "Off")]
    writes = [("hidden-state/0", "-6 dB"), *press, ("hidden-state/0", "0 dB")]
    server.set_params(params=[{"id": id, "text": text} for id, text in writes])
    rendered = server.render_and_measure(
        note=69,
        velocity=127,
    )["measurement"]
    assert rendered["peak_db"] == pytest.approx(-18, abs=0.1)

    server.set_param(id="macro/1", real=50)
    assert server.get_param(id="macro/0")["text"] == "-20.00 dB"
    server.undo_patch()
    assert server.get_param(id="macro/1")["real"] == 0


def test_bends_and_controllers_are_heard_but_change_no_patch_and_no_later_note(server, jack):
    server.load_plugin(plugin="Sidechain Synth")
    server.save_state(name="before")
    notes = [{"note": 57, "bend_st": 7, "pressure": 90}]
    server.play_note(notes=notes, mpe=True, cc=[{"number": 64, "value": 127}], hold=True)
    assert server.render_and_measure(note=57, measures=["pitch_hz"])["measurement"]["pitch_hz"] == pytest.approx(
        220, rel=0.01
    )
    assert frequency_of(heard(jack), RATE) == pytest.approx(220 * 2 ** (7 / 12), rel=0.01)
    assert server.poll_events()["events"] == []
    changes = server.list_states(diff="before")
    assert (changes["total"], changes.get("note")) == (0, None)

    server.all_notes_off()
    server.play_note(notes=[{"note": 57, "bend_st": 2, "gate_ms": 20}], wait=True)
    server.play_note(note=57, hold=True)
    assert frequency_of(heard(jack), RATE) == pytest.approx(220, rel=0.01)


def test_a_controller_that_moves_a_knob_gives_it_back(server, jack):
    load(server, "Mapped Volume")
    server.set_param(id="Gain", real=-3)
    server.play_note(note=69, velocity=127, cc=[{"number": 7, "value": 64}], hold=True)
    assert db(heard(jack)) == pytest.approx(SINE_DB - 60 + 80 * 64 / 127, abs=0.05)
    assert server.get_param(id="Gain")["text"] == "-3.00 dB"
    rendered = server.render_and_measure(
        note=69,
        velocity=127,
    )["measurement"]
    assert rendered["peak_db"] == pytest.approx(-15, abs=0.1)
    server.all_notes_off()
    assert server.play_note(velocity=127, gate_ms=50, wait=True)["peak_db"] == pytest.approx(-15, abs=0.1)
    assert server.poll_events()["events"] == []


def test_all_notes_off_ends_a_tail_that_would_never_end(server, jack):
    load(server, "Sine", "Endless Tail")
    server.play_note(note=69, gate_ms=20, wait=True)
    assert server.all_notes_off(only_mine=True) == {"ended": 0}
    assert level_db(heard(jack), 220) == pytest.approx(-23, abs=0.1)
    server.all_notes_off()
    assert not heard(jack).any()
    assert server.play_note(cc=[{"number": 1, "value": 0}], duration_ms=100, wait=True)["notice"] == "It was silent."


def test_no_note_sticks_among_crowded_phrases(server):
    load(server, "Sine")
    random = np.random.default_rng(5)
    for count in (3000, 40, 3000, 300, 5):
        notes = [
            {"note": note, "start_ms": start_ms, "gate_ms": gate_ms}
            for note, start_ms, gate_ms in random.integers((50, 0, 0), (58, 150, 150), (count, 3)).tolist()
        ]
        server.play_note(notes=notes, duration_ms=int(random.integers(50, 300)))
    listen = {"cc": [{"number": 1, "value": 0}], "duration_ms": 100, "wait": True}
    assert "peak_db" in server.play_note(note=50, gate_ms=400, wait=True)
    wait_until(lambda: "peak_db" not in server.play_note(**listen), within_s=5)


def test_a_killed_controller_loses_its_notes_and_no_others(server, jack, env):
    load(server, "Sine")
    server.play_note(notes=[{"note": 69, "velocity": 127}], hold=True)
    before = set(psutil.Process().children())
    with plugin_server(server.env["SIDECHAIN_HOME"], **env) as other:
        other.connect_live()
        (process,) = set(psutil.Process().children()) - before
        server.acquire_lease()  # which guards the patch, not the keyboard
        other.play_note(notes=[{"note": 69, "velocity": 127}, {"note": 81, "velocity": 127}], hold=True)
        assert level_db(heard(jack), 880) == pytest.approx(SINE_DB, abs=0.1)
        process.kill()
        wait_until(lambda: len(server.get_leases()["controllers"]) == 1)
    wave = heard(jack)
    assert level_db(wave, 880) < -100
    assert level_db(wave, 440) == pytest.approx(SINE_DB, abs=0.1)


@pytest.mark.parametrize(("plugin", "words"), [("Crash", "Crash crashed"), ("Hang", "Hang hung")])
def test_a_fault_on_the_audio_thread_is_named_and_survived(tmp_path, env, plugin, words):
    # A synchronous server waits 20 s for a client that died in mid-block.
    with (
        Jack(RATE, synchronous=False) as own,
        plugin_server(tmp_path, **env | own.env, SIDECHAIN_PLUGIN_TIMEOUT_S="2") as server,
    ):
        pid = load(server, "Sine", plugin)
        server.set_params(params=[{"id": "When", "choice": "On Signal"}, {"id": "0", "real": -6}])
        with pytest.raises(ToolError, match=f"{words}.* while processing audio"):
            server.play_note(gate_ms=60_000, wait=True)
        assert is_gone(pid)
        server.set_param(id="When", choice="Never")
        assert server.play_note(velocity=127, gate_ms=50, wait=True)["peak_db"] == pytest.approx(-18, abs=0.1)


def test_clipping_is_reported_and_what_is_not_finite_plays_as_silence(server, jack):
    load(server, "Sine", "Not Finite")
    server.set_param(id="0", real=20)
    played = server.play_note(note=69, velocity=127, gate_ms=100, wait=True)
    assert (played["peak_db"], played["notice"]) == (pytest.approx(8, abs=0.1), "It clipped at full scale.")
    server.play_note(note=69, velocity=127, hold=True)
    wave = heard(jack)
    # The sine is steep only where it crosses 0, so a 0 between two loud samples was a NaN.
    gaps = np.flatnonzero((wave[1:-1] == 0) & (wave[:-2] * wave[2:] > 0.25))
    assert len(gaps) > 20
    assert not (np.diff(gaps) % 1000).any()


def test_an_lv2_synth_plays_on_while_it_is_rendered(server, jack):
    server.load_plugin(plugin="http://calf.sourceforge.net/plugins/Monosynth")
    rendered = server.render_and_measure(note=57, measures=["pitch_hz"])["measurement"]
    server.play_note(note=57, hold=True)
    assert server.render_and_measure(note=57, measures=["pitch_hz"])["measurement"] == rendered
    wave = heard(jack)
    assert db(wave) > -50
    assert frequency_of(wave, RATE) == pytest.approx(220, rel=0.02)
    assert server.poll_events()["events"] == []


def test_the_device_is_let_go_in_silence_and_its_death_is_survived(tmp_path, env):
    with Jack(RATE) as own, plugin_server(tmp_path, **env | own.env, SIDECHAIN_DEVICE_IDLE_S="0.5") as server:
        pid = load(server, "Sine")
        server.play_note(hold=True)
        time.sleep(1)
        assert own.playing_ports() == ["Sidechain:out_1", "Sidechain:out_2"]
        server.all_notes_off(only_mine=True)
        wait_until(lambda: not own.playing_ports())

        server.play_note(hold=True)
        own.close()
        assert server.set_param(id="Gain", real=-6)["text"] == "-6.00 dB"
        with pytest.raises(ToolError, match=r"no audio device.*render_and_measure"):
            wait_until(lambda: not server.play_note())
        assert server.edit_chain(edits=[])["pid"] == pid


def test_bad_requests_say_why(server):
    load(server, "Gain")
    assert server.all_notes_off() == {"ended": 0}
    with pytest.raises(ToolError, match="Nothing here takes notes"):
        server.play_note()
    server.edit_chain(edits=[{"op": "add", "plugin": misbehaving("Sine"), "position": 1}])
    for arguments, words in [
        ({"hold": True, "gate_ms": 10}, "`hold` or `gate_ms`"),
        ({"note": "H9"}, "not a note"),
        ({"note": 60, "notes": [{"note": 61}]}, "not both"),
    ]:
        with pytest.raises(ToolError, match=words):
            server.play_note(**arguments)
