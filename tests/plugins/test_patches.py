"""Saved patches, presets, programs and undo."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from sidechain import paths
from tests.support.client import ToolError
from tests.support.plugins import misbehaving, plugin_server

SYNTH_BUNDLE = str(paths.packaged("plugins/bundled") / "Sidechain Synth.vst3")

# In a process of its own: loading a Zam plugin changes how the whole process rounds tiny floats.
PEDALBOARD = """
import pathlib, sys, numpy, pedalboard
bundle, label, ours, theirs = sys.argv[1:]
plugin = pedalboard.load_plugin(bundle, initialization_timeout=0)
plugin.load_preset(ours)
knob = next(each for each in plugin._parameters if each.name == label)
print("read", knob.raw_value)
knob.raw_value = 0.25
plugin(*([[], 0.1] if plugin.is_instrument else [numpy.zeros((1, 512), "float32")]), 48_000, reset=False)
pathlib.Path(theirs).write_bytes(plugin.preset_data)
"""


def level_db(server):
    """The gain of an effect, heard."""
    return round(server.render_and_measure(input="sine", duration_ms=100)["measurement"]["rms_db"] + 24, 1)


@pytest.mark.parametrize("name", ["Gain", "State Next Block", "State On Message Loop", "Forgetful", "Main Thread Only"])
def test_a_patch_comes_back(server, load, name):
    knob = "Trim" if name == "Forgetful" else "Gain"
    load(misbehaving(name), {knob: "-9 dB"})
    server.save_state(name=name)
    server.set_param(id=knob, real=4)
    loaded = server.load_state(name=name)
    assert loaded["changes"] == [
        {"id": loaded["changes"][0]["id"], "label": knob, "before": "4.00 dB", "after": "-9.00 dB"}
    ]
    assert level_db(server) == -9
    server.set_param(id=knob, real=2)
    assert (level_db(server), server.get_param(id=knob)["real"]) == (2, 2)
    server.reset_init()
    assert (level_db(server), server.get_param(id=knob)["real"]) == (0, 0)


def test_state_that_no_parameter_shows(server, load):
    load(misbehaving("Hidden State"), {"Gain": "-12 dB", "Capture": "On"})
    server.set_params(params=[{"id": "Capture", "choice": "Off"}, {"id": "Gain", "real": 0}])
    server.save_state(name="hidden")
    assert "own data differs" in server.reset_init()["note"]
    assert level_db(server) == 0
    server.undo_patch()
    assert level_db(server) == -12
    load(misbehaving("Hidden State"))
    server.load_state(name="hidden")
    assert level_db(server) == -12


@pytest.mark.parametrize(
    "plugin", ["Sidechain Synth", "ZamComp", "Calf Monosynth", "MDA JX10", "LSP Compressor Stereo"]
)
def test_real_plugins_are_saved_reset_and_recalled(server, load, render, plugin):
    def now():
        return server.list_params(), render(duration_ms=300, max_tail_ms=0).tobytes()

    load(plugin)
    initial, random = now(), np.random.default_rng(0)
    knobs = [each["id"] for each in initial[0]["params"] if each["min"] is not None][:6]
    server.set_params(params=[{"id": each, "normalized": random.uniform(0.3, 0.7)} for each in knobs])
    edited = now()
    server.save_state(name="../Résumé; DROP TABLE")
    server.reset_init()
    assert now() == initial != edited
    server.load_state(name="../résumé; drop table")
    assert now() == edited


def test_every_version_is_kept_and_outlasts_the_server(tmp_path):
    with plugin_server(tmp_path) as server:
        server.load_plugin(plugin=misbehaving("Sync Switch"))
        assert server.save_state(name="lfo")["version"] == 1
        server.set_params(params=[{"id": "Sync", "choice": "On"}, {"id": "Rate", "choice": "1/16"}])
        assert server.save_state(name="lfo")["version"] == 2
    with plugin_server(tmp_path) as server:
        server.load_plugin(plugin=misbehaving("Sync Switch"))
        assert [(each["name"], each["version"]) for each in server.list_states()["states"]] == [("lfo", 2)]
        changes = server.list_states(diff="lfo")["changes"]
        assert [(each["before"], each["after"]) for each in changes] == [("On", "Off"), ("1/16", "2.000 Hz")]
        server.load_state(name="lfo")
        assert server.get_param(id="Rate")["text"] == "1/16"
        server.load_state(name="lfo", version=1)
        assert server.get_param(id="Rate")["text"] == "2.000 Hz"
        server.load_plugin(plugin=misbehaving("Gain"))
        with pytest.raises(ToolError, match="another plugin: Sync Switch"):
            server.load_state(name="lfo")


def test_undo_and_redo_cover_writes_tunes_and_loads(server, load):
    load(misbehaving("Gain"))
    server.set_param(id="Gain", real=-3)
    server.save_state(name="three")
    server.tune_param(id="Gain", measure="rms_db", target=-34, input="sine")
    server.load_state(name="three")
    server.reset_init()
    server.set_param(id="Gain", real=5)
    assert [(server.undo_patch(), level_db(server))[1] for _ in range(5)] == [0, -3, -10, -3, 0]
    assert [(server.undo_patch(redo=True), level_db(server))[1] for _ in range(5)] == [-3, -10, -3, 0, 5]
    assert server.undo_patch(steps=3)["steps"] == ["set Gain", "reset to the defaults", "load three"]
    assert level_db(server) == -10
    server.set_param(id="Gain", real=1)
    with pytest.raises(ToolError, match="0 steps to redo"):
        server.undo_patch(redo=True)


def test_undo_takes_back_what_a_macro_did(server, load):
    load(misbehaving("Macro"), {"Gain": "-3 dB"})
    server.set_param(id="Macro", real=50)
    assert (server.get_param(id="Gain")["real"], level_db(server)) == (-20, -20)
    assert [(each["by"], each["text"]) for each in server.poll_events()["events"]] == [("plugin", "-20.00 dB")]
    server.set_param(id="Gain", real=-1)
    assert level_db(server) == -1
    server.undo_patch(steps=2)
    assert level_db(server) == -3


def test_factory_programs(server, load):
    load(misbehaving("Programs"))
    assert [each["name"] for each in server.list_states()["states"] if each["kind"] == "program"] == [
        "Unity",
        "Quiet",
        "Loud",
    ]
    for _ in range(2):
        server.load_state(program="quiet")
        assert (server.get_param(id="Gain")["real"], level_db(server)) == (-20, -20)
        server.set_param(id="Gain", real=-1)
        assert level_db(server) == -1
    with pytest.raises(ToolError, match="Unity, Quiet, Loud"):
        server.load_state(program="Soft")


@pytest.mark.parametrize("plugin", ["Sidechain Synth", "MDA JX10", "ZamComp"])
def test_real_programs_change_the_sound(server, load, plugin):
    load(plugin)
    before = server.render_and_measure()["measurement"]
    programs = [each["name"] for each in server.list_states()["states"] if each["kind"] == "program"]
    assert server.load_state(program=programs[1])["total"] > 0
    assert server.render_and_measure()["measurement"] != before
    server.undo_patch()
    assert server.render_and_measure()["measurement"] == before


@pytest.mark.parametrize(("bundle", "label"), [(SYNTH_BUNDLE, "Cutoff"), ("/usr/lib/vst3/ZamEQ2.vst3", "Frequency 1")])
def test_presets_pass_to_and_from_pedalboard(server, load, tmp_path, bundle, label):
    ours, theirs = tmp_path / "ours.vstpreset", tmp_path / "theirs.VSTPRESET"
    load(bundle)
    written = server.set_param(id=label, real=3210)
    server.save_state(path=ours)
    printed = subprocess.check_output([sys.executable, "-c", PEDALBOARD, bundle, label, ours, theirs], text=True)
    assert float(printed.partition("read ")[2].split()[0]) == pytest.approx(written["normalized"], abs=1e-5)
    server.load_state(path=theirs)
    assert server.get_param(id=label)["normalized"] == pytest.approx(0.25, abs=1e-5)


def test_a_wrong_or_cut_off_preset_leaves_the_patch(server, load, tmp_path):
    load("ZamEQ2")
    server.save_state(path=tmp_path / "other.vstpreset")
    load(misbehaving("Gain"), {"Gain": "-9 dB"})
    whole = tmp_path / "whole.vstpreset"
    server.save_state(path=whole)
    server.set_param(id="Gain", real=-2)
    generation = server.get_leases()["generation"]
    with pytest.raises(ToolError, match="another plugin's preset"):
        server.load_state(path=tmp_path / "other.vstpreset")
    for length in range(0, whole.stat().st_size, 7):
        (tmp_path / "cut.vstpreset").write_bytes(whole.read_bytes()[:length])
        with pytest.raises(ToolError, match=r"cut off|not a VST3 preset"):
            server.load_state(path=tmp_path / "cut.vstpreset")
    assert (level_db(server), server.get_leases()["generation"]) == (-2, generation)
    shutil.copy(whole, tmp_path / "kept")
    with pytest.raises(ToolError, match="exists"):
        server.save_state(path=whole)
    assert whole.read_bytes() == (tmp_path / "kept").read_bytes()
    load("Calf Filter")
    with pytest.raises(ToolError, match="format is LV2"):
        server.save_state(path=tmp_path / "lv2.vstpreset")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("save_state", {"name": "a", "slot": "gain"}),
        ("load_state", {"name": "a", "slot": "gain"}),
        ("load_state", {"program": "Quiet", "version": 1}),
    ],
)
def test_an_argument_that_would_be_ignored_is_refused(server, load, tool, arguments):
    load(misbehaving("Programs"))
    with pytest.raises(ToolError, match=r"takes no `slot`|goes with `name`"):
        server.call(tool, **arguments)
