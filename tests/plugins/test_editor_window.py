"""show_editor on a bare X server, with screenshots for eyes and xdotool for a person's hand."""

import os
import signal
import time

import numpy as np
import pytest

from tests.support.client import ToolError
from tests.support.plugins import is_gone, misbehaving, plugin_server
from tests.support.screen import Screen
from tests.support.waiting import wait_until

# Where things are in each window, from its top left corner.
SYNTH_CUTOFF, ZAM_RATIO = (292, 420), (289, 64)
GENERIC_ROW_HEIGHT, GENERIC_FIRST_ROW = 28, 36


@pytest.fixture(scope="module")
def screen():
    with Screen() as running:
        yield running


@pytest.fixture(scope="module")
def shared(tmp_path_factory, screen):
    with plugin_server(tmp_path_factory.mktemp("home"), DISPLAY=screen.display) as server:
        yield server


@pytest.fixture
def server(shared, screen):
    yield shared
    shared.unload_plugin()
    wait_until(lambda: not screen.windows())


def generic_row(number, x):
    return x, GENERIC_FIRST_ROW + GENERIC_ROW_HEIGHT * number


@pytest.mark.parametrize(
    ("plugin", "label", "written", "at", "turn"),
    [
        ("Sidechain Synth", "Cutoff", 50, SYNTH_CUTOFF, (60, 0)),
        ("/usr/lib/vst3/ZamComp.vst3", "Ratio", 1.5, ZAM_RATIO, (0, -40)),
        ("urn:zamaudio:ZamComp", "Ratio", 1.5, ZAM_RATIO, (0, -40)),
    ],
)
def test_a_write_moves_the_knob_and_a_turn_sticks(server, screen, plugin, label, written, at, turn):
    pid = server.load_plugin(plugin=plugin)["pid"]
    first = server.get_param(id=label)
    assert [window["editor"] for window in server.show_editor()["windows"]] == ["own"]
    before = screen.picture(at)
    server.set_param(id=label, real=written)
    wait_until(lambda: not np.array_equal(screen.picture(at), before))
    server.undo_patch()
    wait_until(lambda: np.array_equal(screen.picture(at), before))
    assert server.poll_events()["events"] == []

    screen.drag(at, turn)
    screen.picture(at)
    events = wait_until(lambda: server.poll_events()["events"])
    assert {(event["kind"], event["by"], event["id"]) for event in events} == {("param", "plugin", first["id"])}
    assert server.show_editor(close=True) == {"windows": []}
    turned = server.get_param(id=label)
    assert turned["real"] > 1.5 * first["real"]
    assert [*events, *server.poll_events()["events"]][-1]["text"] == turned["text"]
    assert not screen.windows()

    os.kill(pid, signal.SIGKILL)
    assert is_gone(pid)
    assert server.get_param(id=label)["text"] == turned["text"]
    server.show_editor()
    assert not np.array_equal(screen.picture(at), before)


def test_a_plugin_without_an_editor_gets_one_in_real_units(server, screen):
    server.load_plugin(plugin=misbehaving("Filter"))
    assert server.show_editor()["windows"][0]["editor"] == "generic"
    cutoff_text = generic_row(1, 530)
    before = screen.picture(cutoff_text, 12)
    screen.xdotool("windowfocus", "--sync", screen.windows()[0])
    screen.click(cutoff_text)
    screen.picture(cutoff_text, 12)
    screen.xdotool("type", "2.5 kHz")
    screen.xdotool("key", "Return")
    wait_until(lambda: server.get_param(id="Cutoff")["real"] == pytest.approx(2500, rel=0.001))
    assert not np.array_equal(screen.picture(cutoff_text, 12), before)

    screen.drag(generic_row(0, 300), (-280, 0))
    wait_until(lambda: server.get_param(id="Gain")["text"] == "-60.00 dB")
    peak_db = server.render_and_measure(input="sine", input_hz=50, input_rms_db=-3.01)["measurement"]["peak_db"]
    assert peak_db == pytest.approx(-60, abs=0.1)


def test_hidden_state_from_the_window_reaches_renders_saves_and_a_restart(server, screen):
    def gain_db():
        return server.render_and_measure(input="sine", input_rms_db=-10)["measurement"]["rms_db"] + 10

    pid = server.load_plugin(plugin=misbehaving("Hidden State"))["pid"]
    server.set_param(id="Gain", real=-12)
    server.show_editor()
    screen.picture(generic_row(1, 230))
    assert gain_db() == pytest.approx(0, abs=0.01)
    screen.xdotool("windowfocus", "--sync", screen.windows()[0])
    screen.click(generic_row(1, 300))
    screen.xdotool("key", "Escape", "sleep", 0.2)
    for key, text in [("Down", "On"), ("Up", "Off")]:
        screen.xdotool("key", key)
        wait_until(lambda text=text: server.get_param(id="Capture")["text"] == text)
        server.poll_events()  # by now a block has been processed
    assert gain_db() == pytest.approx(-12, abs=0.01)
    server.save_state(name="captured")
    time.sleep(2)  # an open window's state is recorded every second
    os.kill(pid, signal.SIGKILL)
    assert is_gone(pid)
    assert gain_db() == pytest.approx(-12, abs=0.01)
    server.reset_init()
    assert gain_db() == pytest.approx(0, abs=0.01)
    server.load_state(name="captured")
    assert gain_db() == pytest.approx(-12, abs=0.01)


def test_windows_follow_the_chain_and_a_person_can_close_one(server, screen):
    press_close = screen.act_as_window_manager()
    pid = server.load_plugin(plugin="Sidechain Synth")["pid"]
    added = [("vst3", "/usr/lib/vst3/ZamComp.vst3"), ("lv2", "urn:zamaudio:ZamComp")]
    server.edit_chain(edits=[{"op": "add", "slot": slot, "plugin": plugin} for slot, plugin in added])
    assert [window["slot"] for window in server.show_editor()["windows"]] == ["sidechain-synth", "vst3", "lv2"]
    assert len(server.show_editor(slot="lv2")["windows"]) == 3
    wait_until(lambda: len(screen.windows()) == 3)

    server.edit_chain(edits=[{"op": "remove", "slot": "vst3"}, {"op": "remove", "slot": "lv2"}])
    wait_until(lambda: len(screen.windows()) == 1)
    press_close(screen.windows()[0])
    wait_until(lambda: not screen.windows())
    assert server.show_editor(generic=True)["windows"][0]["editor"] == "generic"
    assert server.edit_chain()["pid"] == pid


def test_without_a_display_it_says_what_to_set_and_a_controller_with_one_opens_it(tmp_path, screen):
    no_session = {"XDG_RUNTIME_DIR": str(tmp_path)}
    with plugin_server(tmp_path, **no_session) as blind:
        blind.load_plugin(plugin="Sidechain Synth")
        with pytest.raises(ToolError, match=r"no display.*Set DISPLAY"):
            blind.show_editor()
        with plugin_server(tmp_path, DISPLAY=screen.display) as sighted:
            sighted.connect_live()
            assert sighted.show_editor()["windows"][0]["editor"] == "generic"
            assert screen.picture(generic_row(0, 230)).std() > 5


def test_a_display_that_has_gone_stops_only_windows(tmp_path):
    gone = Screen()
    with plugin_server(tmp_path, DISPLAY=gone.display) as server:
        pid = server.load_plugin(plugin=misbehaving("Gain"))["pid"]
        gone.process.terminate()
        gone.process.wait()
        with pytest.raises(ToolError, match=f"Cannot use the display {gone.display}"):
            server.show_editor()
        server.edit_chain(edits=[{"op": "add", "plugin": "http://synthv1.sourceforge.net/lv2", "position": 1}])  # Qt
        assert server.edit_chain()["pid"] == pid
