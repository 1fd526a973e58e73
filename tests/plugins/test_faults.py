"""Plugins that crash and hang, and hosts that are killed."""

import os
import shutil
import signal
import time

import pytest

from tests.support.client import Server, ToolError
from tests.support.plugins import BAD, MISBEHAVING, is_gone, misbehaving, plugin_server, processes_of


@pytest.fixture
def server(tmp_path):
    home, temporary = tmp_path / "home", tmp_path / "t"
    temporary.mkdir()
    folders = os.pathsep.join(map(str, (MISBEHAVING.parent, BAD)))
    with plugin_server(
        home, SIDECHAIN_PLUGIN_PATH=folders, SIDECHAIN_PLUGIN_TIMEOUT_S="2", TMPDIR=str(temporary)
    ) as running:
        yield running
    assert all(is_gone(process.pid) for process in processes_of(home))
    assert not list(temporary.iterdir())
    assert not [each for each in home.glob("instances/*") if each.is_dir()]


@pytest.mark.parametrize(("fault", "word"), [("Crash", "crashed"), ("Hang", "hung")])
@pytest.mark.parametrize("moment", ["Open", "Load", "Activate"])
def test_a_fault_while_loading(server, fault, word, moment):
    with pytest.raises(ToolError, match=f"{fault}At{moment}.* {word}"):
        server.load_plugin(plugin=f"{fault}At{moment}")
    assert server.load_plugin(plugin="Sidechain Synth")["instance"] == "sidechain-synth"


@pytest.mark.parametrize(("fault", "word"), [("Crash", "crashed"), ("Hang", "hung")])
def test_a_fault_in_a_render_costs_that_call_alone(server, tmp_path, fault, word):
    pid = server.load_plugin(plugin=misbehaving(fault))["pid"]
    server.set_params(params=[{"id": "Gain", "real": -7}, {"id": "When", "choice": "On Signal"}])
    with pytest.raises(ToolError, match=f"{fault} {word}.*processing audio"):
        server.render_and_measure(output_file=tmp_path / "out" / "o.wav")
    assert is_gone(pid)
    assert not list(tmp_path.glob("out/*")) + list(tmp_path.glob("out/.*"))
    gain = server.get_param(id="Gain")
    assert (gain["real"], "restarted" in gain["notice"]) == (-7, True)
    assert [event["kind"] for event in server.poll_events()["events"]] == ["restart"]
    server.set_param(id="When", choice="Never")
    assert server.render_and_measure()["measurement"]["rms_db"] == pytest.approx(-31, abs=0.05)


def test_a_write_that_failed_is_not_applied_later(server):
    server.load_plugin(plugin=misbehaving("Crash"))
    with pytest.raises(ToolError, match="crashed"):
        server.set_params(params=[{"id": "Gain", "real": -7}, {"id": "When", "choice": "Any Block"}])
    assert [each["text"] for each in server.list_params()["params"]] == ["0.00 dB", "Never"]


def test_a_tune_that_crashes_changes_nothing(server):
    server.load_plugin(plugin=misbehaving("Crash"))
    server.set_params(params=[{"id": "Gain", "real": -7}, {"id": "When", "choice": "Above 0 dB"}])
    with pytest.raises(ToolError, match="crashed"):
        server.tune_param(id="Gain", measure="rms_db", goal="maximize")
    assert server.get_param(id="Gain")["real"] == -7


@pytest.mark.parametrize("plugin", ["CrashAtExit", "HangAtExit"])
def test_a_plugin_that_fails_on_its_way_out_can_still_be_used(server, plugin):
    server.load_plugin(plugin=plugin)
    assert server.tune_param(id="Gain", measure="rms_db", target=-40)["param"]["real"] == pytest.approx(-16, abs=0.1)
    assert server.render_and_measure()["measurement"]["rms_db"] == pytest.approx(-40, abs=0.1)
    pid = server.edit_chain()["pid"]
    server.unload_plugin()
    assert is_gone(pid)


def test_a_plugin_that_keeps_crashing_is_not_restarted_for_ever(server):
    server.load_plugin(plugin=misbehaving("Crash"), instance="shaky")
    server.set_params(params=[{"id": "Gain", "real": -7}, {"id": "When", "choice": "On Signal"}])
    for _ in range(4):
        with pytest.raises(ToolError, match="Crash crashed"):
            server.render_and_measure()
    with pytest.raises(ToolError, match="keeps crashing"):
        server.get_param(id="Gain")
    server.connect_live(instance="shaky")
    assert server.get_param(id="Gain")["real"] == -7


def test_a_killed_host_comes_back_with_everything(server):
    server.load_plugin(plugin=misbehaving("Hidden State"))
    server.set_params(params=[{"id": "Gain", "real": -12}, {"id": "Capture", "choice": "On"}])
    server.set_param(id="Capture", choice="Off")
    server.set_param(id="Gain", real=3)
    server.acquire_lease()
    for _ in range(6):
        os.kill(server.edit_chain()["pid"], signal.SIGKILL)
        assert server.get_param(id="Gain")["real"] == 3
    assert server.render_and_measure()["measurement"]["rms_db"] == pytest.approx(-36, abs=0.05)
    assert len(server.get_leases()["leases"]) == 1
    assert server.undo_patch()["changes"][0]["after"] == "-12.00 dB"


def test_a_frozen_host_is_ended_and_its_write_is_not_applied(server):
    pid = server.load_plugin(plugin=misbehaving("Gain"))["pid"]
    os.kill(pid, signal.SIGSTOP)
    with pytest.raises(ToolError, match="hung"):
        server.set_param(id="Gain", real=-9)
    assert is_gone(pid)
    assert server.get_param(id="Gain")["real"] == 0


def test_a_killed_server_leaves_no_process(tmp_path):
    with plugin_server(tmp_path) as server:
        server.load_plugin(plugin=misbehaving("Chatty"))
        server.render_and_measure()
        processes = processes_of(tmp_path)
        next(each for each in processes if each.ppid() == os.getpid()).kill()
        assert all(is_gone(each.pid) for each in processes)


def test_the_scan_survives_bad_bundles_names_them_and_notices_changes(tmp_path):
    folder = tmp_path / "plugins"
    for name in ("CrashAtOpen", "HangAtOpen", "PrintAtOpen"):
        shutil.copytree(BAD / f"{name}.vst3", folder / f"{name}.vst3")
    (folder / "Empty.vst3").mkdir()
    env = {"SIDECHAIN_PLUGIN_PATH": str(folder), "SIDECHAIN_PLUGIN_TIMEOUT_S": "5"}
    with Server(tmp_path / "home", env=env) as server:
        listed = server.list_plugins(filter="sidechain tests")
        failed = {each["path"].rpartition("/")[2]: each["error"] for each in listed["failed"]}
        assert [each["name"] for each in listed["plugins"]] == ["PrintAtOpen"]
        assert ("crashed" in failed["CrashAtOpen.vst3"], "hung" in failed["HangAtOpen.vst3"]) == (True, True)
        assert "no plugin" in failed["Empty.vst3"]
        assert {each["format"] for each in server.list_plugins(filter="ZamEQ2")["plugins"]} == {"VST3", "LV2"}
        assert server.list_plugins(filter="jx10")["plugins"][0]["kind"] == "instrument"

    with Server(tmp_path / "home", env=env | {"SIDECHAIN_PLUGIN_TIMEOUT_S": "600"}) as server:
        assert "hung for 5 s" in str(server.list_plugins()["failed"])  # not scanned again
        shutil.rmtree(folder)
        shutil.copytree(MISBEHAVING, folder / "Misbehaving.vst3")
        listed = server.list_plugins(filter="sidechain tests")
        assert (listed["total"], "failed" in listed) == (41, False)
        time.sleep(0.01)
        next(folder.rglob("*.so")).write_bytes(b"damaged")
        assert server.list_plugins(filter="sidechain tests")["total"] == 0


def test_plugins_load_only_from_allowed_places(tmp_path):
    with Server(tmp_path) as server, pytest.raises(ToolError, match="outside the plugin folders"):
        server.load_plugin(plugin=f"/usr/lib/vst3/../../..{misbehaving('Gain')}")
    with Server(tmp_path, "--plugin", misbehaving("Gain"), mode="legacy") as server:
        assert server.get_param(id="Gain")["unit"] == "dB"
        with pytest.raises(ToolError, match=r"could be 41 plugins.*#Gain"):
            server.load_plugin(plugin=MISBEHAVING)
    with (
        Server(tmp_path, "--plugin", "Nonesuch") as server,
        pytest.raises(ToolError, match="--plugin failed: No plugin"),
    ):
        server.list_params()
