"""Live play into a JACK server, judged on recordings."""

import socket
import time
from contextlib import suppress

import numpy as np
import psutil
import pyloudnorm
import pytest
import soundfile

from tests.composer.support import KNOWN, NEEDS_A_MISSING_UGEN, NOTE, RATE, level_db, strongest_hz
from tests.support.client import Server, ToolError
from tests.support.jack import jack  # noqa: F401

HELD = KNOWN + "play(tone, 'A4')"


@pytest.fixture(scope="module")
def server(jack, tmp_path_factory):  # noqa: F811
    with Server(tmp_path_factory.mktemp("home"), env=jack.env) as running:
        yield running


@pytest.fixture
def heard(jack):  # noqa: F811
    """Records, once the piece sounds. On a busy machine the dummy driver falls behind the clock."""

    def record(seconds=1, *, sounding=True):
        for _ in range(5):
            samples = jack.record(seconds).samples
            if not sounding or samples[:, : RATE // 2].any():
                break
        return samples

    return record


def engine_on(port):
    return next(each for each in psutil.Process().children(recursive=True) if str(port) in each.cmdline())


def test_it_boots_on_demand_plays_and_stops(server, heard):
    assert server.sc_server()["running"] is False
    assert server.sc_stop() == {"playing": False}
    server.sc_play(code=HELD)
    samples = heard()[:, RATE // 2 :]
    assert strongest_hz(samples[0]) == pytest.approx(440, abs=0.5)
    assert level_db(samples) == pytest.approx(-15.05, abs=0.3)
    assert server.sc_server(action="ping")["playing"]
    server.sc_stop()
    assert not heard(sounding=False).any()
    assert server.sc_server()["synths"] == 0


def test_a_loop_goes_on_until_stopped_and_a_failed_piece_leaves_it_playing(server, heard):
    code = (
        KNOWN
        + "part('a', gain_db=-6).play(tone, 'A5', 0, 0.1); play(tone, 'A3', amp=0.01, gate=0); play(steady, amp=0.01)"
    )
    server.sc_play(code=code, duration=0.25, loop=True)
    with pytest.raises(ToolError, match="line 1"):
        server.sc_play(code="play(nothing)")
    samples = heard(2)[0]
    loud = np.convolve(np.abs(samples) > 0.08, np.ones(200), "same") > 0
    gaps_s = np.diff(np.flatnonzero(np.diff(loud.astype(int)) > 0)) / RATE
    assert len(gaps_s) >= 5
    assert np.median(gaps_s) == pytest.approx(0.25, abs=0.03)
    assert np.median(samples) == pytest.approx(0.01, abs=0.002), "an endless synth was started again"
    assert strongest_hz(samples - 0.01) == pytest.approx(880, abs=5)
    assert any("nothing" in line for line in server.sc_log()["lines"])
    server.sc_stop()
    assert not heard(sounding=False).any()


def test_samples_play_and_the_loudspeakers_are_protected(server, heard, tmp_path):
    soundfile.write(file := tmp_path / "a.flac", 0.5 * np.sin(2 * np.pi * 300 * np.arange(44_100) / 44_100), 44_100)
    server.sc_play(code="play(sampler('a'), loop=1, amp=50); master(ceiling_db=None)", samples=[file])
    samples = heard()[:, RATE // 2 :]
    assert strongest_hz(samples[1]) == pytest.approx(300, abs=0.5)
    assert 0.7 < np.abs(samples).max() < 10 ** (-1 / 20)


def test_engine_errors_and_output_come_back(server):
    with pytest.raises(ToolError, match="Unheard"):
        server.sc_play(code=NEEDS_A_MISSING_UGEN)
    server.sc_play(code="short = play(closed_hat); print('hello')\nwith score.at(0.6): short.set(amp=1)")
    deadline = time.monotonic() + 15
    while "not found" not in (log := " ".join(server.sc_log()["lines"])) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert "hello" in log
    assert "/n_set" in log


def test_it_listens_on_loopback_and_obeys_nobody_else(server):
    port = server.sc_server(action="boot")["port"]
    assert {each.laddr.ip for each in engine_on(port).net_connections()} == {"127.0.0.1"}
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=2) as stranger:
        stranger.sendall(b"\0\0\0\x0c/quit\0\0\0,\0\0\0")
        time.sleep(0.3)
    assert server.sc_server()["port"] == port


def test_it_recovers_from_a_crash_and_quits(server, heard):
    crashed = engine_on(server.sc_server(action="boot")["port"])
    crashed.kill()
    crashed.wait(10)
    server.sc_play(code=HELD)
    assert strongest_hz(heard()[0]) == pytest.approx(440, abs=1)
    running = engine_on(server.sc_server()["port"])
    assert server.sc_server(action="quit")["running"] is False
    assert not running.is_running()


def test_the_engine_ends_with_the_server(jack, tmp_path):  # noqa: F811
    with Server(tmp_path / "home", env=jack.env) as server:
        server.sc_play(code=NOTE, duration=1, loop=True)
        running = engine_on(server.sc_server()["port"])
    running.wait(10)
    assert not list((tmp_path / "home" / "composer" / "jobs").iterdir())


def test_with_no_sound_server_it_says_so(tmp_path):
    with Server(tmp_path / "home", env={"JACK_DEFAULT_SERVER": "not-started"}) as server:
        with pytest.raises(ToolError, match="needs a running JACK server"):
            server.sc_play(code=NOTE)
        assert server.sc_log()["lines"]


def test_a_plugins_part_is_heard_live_at_the_masters_loudness(server, heard):
    server.load_plugin(plugin="Sidechain Synth", instance="synth")
    server.sc_play(code="play(plugin('synth'), 'A3', 0, 1); master(lufs=-20)", duration=1, loop=True)
    samples = heard(2)
    assert strongest_hz(samples[0]) == pytest.approx(220, abs=2)
    assert pyloudnorm.Meter(RATE).integrated_loudness(samples.T) == pytest.approx(-20, abs=1)
    server.sc_server(action="quit")
