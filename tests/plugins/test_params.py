"""Real units, through MCP, on the test plugins and on real ones."""

import math

import numpy as np
import pytest

from tests.support.client import ToolError
from tests.support.plugins import RATE, db, misbehaving, noise, plugin_server, write_wav

# The label, the unit reported, the true value at position x, and values to ask for.
TEXTS = [
    ("Frequency", "Hz", lambda x: 20 * 1000**x, [21, 100, 999.7, 1234, 19_000]),
    ("Time", "ms", lambda x: 10_000**x, [1.5, 999, 2500]),
    ("Coarse", "Hz", lambda x: 20 * 1000**x, [440, 1234, 3333]),
    ("Kilo", None, lambda x: 20 * 1000**x, [440, 12_340]),
    ("Labelled", "Hz", lambda x: 20 + 19_980 * x, [25, 100, 15_000]),
    ("Labelled Twice", "dB", lambda x: -12 + 24 * x, [-6, 3.5]),
    ("Reversed", "dB", lambda x: -60 * x, [-1, -45]),
    ("Skewed", "ms", lambda x: 5000 * x**3, [2, 4000]),
    ("Minus Inf", "dB", lambda x: 20 * math.log10(2 * x), [-70, -6, 6]),
    ("Infinity Sign", "dB", lambda x: -60 + 60 * x, [-59, -3]),
    ("Off Low", "Hz", lambda x: 10 * 100**x, [13, 999]),
    ("Off High", "Hz", lambda x: 20 * 1000**x, [19_900]),
    ("Ratio", ":1", lambda x: 1 + 19 * x, [4, 12.34]),
    ("Inverse Ratio", "1:", lambda x: 1 + 9 * x, [4]),
    ("Comma", None, lambda x: x, [0.5, 0.123]),
    ("Bare Point", None, lambda x: x, [0.25]),
    ("Unicode Minus", "dB", lambda x: -24 + 48 * x, [-13]),
    ("Plus Sign", "st", lambda x: -12 + 24 * x, [7]),
    ("Narrow Space", "ms", lambda x: 500 * x, [125]),
    ("Two Units", "%", lambda x: 100 * x, [37]),
    ("Note", "note", lambda x: round(127 * x), [49, 1]),
    ("Pan", "pan", lambda x: -100 + 200 * x, [-50, 0, 30]),
]


@pytest.mark.parametrize(("label", "unit", "true_value", "asked"), TEXTS, ids=[row[0] for row in TEXTS])
def test_every_text_form_lands_on_the_true_value(server, load, label, unit, true_value, asked):
    load(misbehaving("Texts"))
    for real in asked:
        param = server.set_param(id=label, real=real)
        assert (param["unit"], param["clamped"]) == (unit, False)
        assert true_value(param["normalized"]) == pytest.approx(real, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("label", "text", "shown"),
    [
        ("Frequency", "1.2 kHz", "1.2000 kHz"),
        ("Frequency", "1,2k", "1.2000 kHz"),
        ("Time", "2.5 s", "2.5000 s"),
        ("Labelled", "0.1 KHZ", "100.000 Hz"),
        ("Minus Inf", "-inf", "-inf dB"),
        ("Infinity Sign", "-inf dB", "-∞"),
        ("Off Low", "off", "Off"),
        ("Off High", "Off", "Off"),
        ("Ratio", "4:1", "4.0:1"),
        ("Inverse Ratio", "1:4", "1:4"),
        ("Plus Sign", "-1 oct", "-12.00 st"),
        ("Two Units", "-12 dB", "25% (-12.0 dB)"),
        ("Note", "F#2", "F#2"),
        ("Division", "1/16", "1/16"),
        ("Pan", "L25", "L25"),
        ("Pan", "C", "C"),
        ("Voices", "6", "6"),
        ("Unstepped Choice", "high pass", "High Pass"),
        ("Switch", "true", "On"),
    ],
)
def test_text_as_people_type_it(server, load, label, text, shown):
    load(misbehaving("Texts"))
    assert server.set_param(id=label, text=text)["text"] == shown


def test_descriptions(server, load):
    load(misbehaving("Texts"))
    before = server.list_params()

    def described(label, *fields):
        reply = server.describe_param(id=label)
        return tuple(reply[field] for field in fields)

    assert described("Frequency", "min", "max", "curve", "behavior_class") == (20, 20_000, "log", "float:log:hz")
    assert described("Unicode Minus", "curve", "bipolar") == ("linear", True)
    assert described("Skewed", "curve", "bipolar") == ("curved", False)
    assert described("Off Low", "min", "labels") == (12.59, ["Off"])
    assert described("Stepped Choice", "labels", "min") == (["Sine", "Triangle", "Saw", "Square"], None)
    assert described("Division", "labels") == (["1/32", "1/16", "1/8", "1/4", "1/2", "1/1"],)
    assert server.set_param(id="Minus Inf", normalized=0)["real"] is None
    server.undo_patch()
    assert server.list_params() == before


def test_clamping_is_reported(server, load):
    load(misbehaving("Texts"))
    assert [server.set_param(id="Frequency", real=hz)["clamped"] for hz in (5, 20, 20_000, 1e9)] == [1, 0, 0, 1]
    assert server.get_param(id="Frequency")["real"] == 20_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"id": "Frequency", "text": "-6 dB"}, "wrong kind of unit.*20 Hz to 20000 Hz"),
        ({"id": "Plain", "text": "1 kHz"}, "wrong kind of unit.*shows no unit"),
        ({"id": "Two Units", "text": "3 ms"}, "wrong kind of unit"),
        ({"id": "Frequency", "text": "bright"}, "not a value"),
        ({"id": "Frequency", "real": 1, "normalized": 0.5}, "one of real, text"),
        ({"id": "Frequency"}, "one of real, text"),
        ({"id": "Frequency", "normalized": 1.5}, "<= 1"),
        ({"id": "Frequency", "real": "nan"}, "finite"),
        ({"id": "Frequency", "value": 3}, "No argument"),
        ({"id": "Stepped Choice", "choice": "Sawtooth"}, "Sine, Triangle, Saw, Square"),
        ({"id": "Stepped Choice", "real": 2}, "no numeric scale"),
        ({"id": "Frequncy", "real": 100}, "Nearest: Frequency"),
    ],
)
def test_a_bad_write_says_why_and_changes_nothing(server, load, arguments, message):
    load(misbehaving("Texts"))
    before = server.list_params()
    with pytest.raises(ToolError, match=message):
        server.set_param(**arguments)
    with pytest.raises(ToolError):
        server.set_params(params=[{"id": "Time", "real": 5}, arguments])
    assert server.list_params() == before


@pytest.mark.parametrize(
    "table",
    [
        "GCF profile=generic\n## params [2]{id,text}\nFrequency|2 kHz\nStepped Choice|Saw\n",
        '## params [2]{id,real,choice}\n0|2000|-\n"25"|-|Saw',
        "\ufeff\r\n  ## writes [2]{ID,Text}\r\n  Frequency | 2,0 kHz\r\n\r\n  stepped choice | saw\r\n",
    ],
)
def test_a_gcf_table(server, load, table):
    load(misbehaving("Texts"))
    assert [each["text"] for each in server.set_params(gcf=table)["params"]] == ["2.0000 kHz", "Saw"]


@pytest.mark.parametrize("table", ["Frequency=2", "## params [3]{id,text}\nFrequency|2 kHz", "## p [1]{id,hz}\n0|2"])
def test_a_bad_gcf_table(server, load, table):
    load(misbehaving("Texts"))
    with pytest.raises(ToolError, match=r"gcf|column"):
        server.set_params(gcf=table)


@pytest.mark.parametrize("name", ["Current Text", "Wrong Parser", "Locale", "Main Thread Only", "Chatty"])
def test_a_gain_is_heard_as_set(server, load, render, tmp_path, name):
    load(misbehaving(name))
    assert [(each["unit"], each["min"], each["max"]) for each in server.list_params()["params"]] == [("dB", -60, 20)]
    assert server.get_param(id="Gain")["real"] == 0
    assert server.set_param(id="Gain", text="-13.5 dB")["real"] == -13.5
    dry = noise()
    assert db(render(input_file=write_wav(tmp_path / "in.wav", dry))) - db(dry) == pytest.approx(-13.5, abs=0.01)


def test_a_unit_that_changes_with_a_switch(server, load):
    load(misbehaving("Sync Switch"))
    assert server.describe_param(id="Rate")["unit"] == "Hz"
    written = server.set_params(params=[{"id": "Sync", "choice": "On"}, {"id": "Rate", "text": "1/8"}])
    assert (written["params"][1]["text"], written["params"][1]["unit"]) == ("1/8", None)
    with pytest.raises(ToolError, match="1/16"):
        server.set_param(id="Rate", text="3 Hz")
    server.set_param(id="Sync", choice="Off")
    assert server.set_param(id="Rate", text="3 Hz")["real"] == 3


def test_two_parameters_with_one_label(server, load):
    load(misbehaving("Twin Labels"))
    with pytest.raises(ToolError, match=r"ambiguous.*0 \(Gain.*1 \(Gain"):
        server.set_param(id="gain", real=-6)
    server.set_param(id=1, real=-6)
    assert [each["text"] for each in server.list_params()["params"]] == ["0.00 dB", "-6.00 dB"]


def test_sections_and_what_is_no_control(server, load):
    def listed(plugin):
        load(plugin)
        return {each["label"]: each["section"] for each in server.list_params()["params"]}

    grouped = {"Trim": "Input", "Left": "Output Balance", "Right": "Output Balance", "Level": "Output", "Mute": "Main"}
    assert listed(misbehaving("Groups")) == grouped
    assert list(listed(misbehaving("Meter"))) == list(listed(misbehaving("Sine"))) == ["Gain"]
    assert not [label for label in listed("Sidechain Synth") if "MIDI" in label or label == "Program"]
    assert not {"Buffer Size", "Sample Rate", "Gain Reduction", "Output Level"} & set(listed("ZamComp"))
    assert listed(misbehaving("Many"))["Band 7 Q"] == "Band 7"
    assert server.list_params(section="band 70")["total"] == 8
    assert server.list_params(filter="FREQ 100")["total"] == 1


def test_a_long_list_pages_as_gcf(tmp_path):
    with plugin_server(tmp_path, SIDECHAIN_MCP_FORMAT="gcf") as server:
        server.load_plugin(plugin=misbehaving("Many"))
        text = server.raw("list_params", limit=10_000).content[0].text
        assert text.startswith("GCF")
        assert len(text) < 16_000
        ids, offset = [], 0
        while offset is not None:
            reply = server.list_params(offset=offset, limit=10_000)
            ids, offset = ids + [each["id"] for each in reply["params"]], reply.get("next_offset")
    assert ids == [str(number) for number in range(800)]


@pytest.mark.parametrize(
    ("plugin", "settings", "hz", "gain_db"),
    [
        ("ZamEQ2", {"Frequency 1": "100 Hz", "Boost/Cut 1": "-9 dB", "Boost/Cut 2": "0.1 dB"}, 100, -9),
        ("Calf Equalizer 5 Band", {"F1 Active": "on", "Freq 1": "400 Hz", "Level 1": "-3 dB"}, 400, -3),
        ("Calf Filter", {"Frequency": "0.12 kHz", "Mode": "12dB/oct Lowpass"}, 120, -3.01),
        ("LSP Parametric Equalizer x16 Stereo", {"ft_3": "Bell", "f_3": "400 Hz", "g_3": "-3 dB"}, 400, -3),
    ],
)
def test_real_plugins_do_what_was_set(load, render, plugin, settings, hz, gain_db):
    load(plugin, settings)
    impulse_response = 2 * render(input="impulse")[0]
    assert 20 * np.log10(abs(np.fft.rfft(impulse_response, RATE)[hz])) == pytest.approx(gain_db, abs=0.05)


def test_lv2_metadata(server, load):
    load("Calf Monosynth")
    cutoff = server.describe_param(id="Cutoff")
    assert (cutoff["unit"], cutoff["curve"], cutoff["min"], cutoff["max"]) == ("Hz", "log", 10, 16_000)
    assert server.set_param(id="Cutoff", normalized=0.5)["real"] == pytest.approx(400)
    assert any("°" in label for label in server.describe_param(id="phase_mode")["labels"])


def test_an_lv2_enabled_port_keeps_its_own_name_and_sense(server, load):
    load("LSP Parametric Equalizer x16 Stereo", {"Input gain": "-6 dB"})
    assert server.render_and_measure()["measurement"]["rms_db"] == pytest.approx(-30, abs=0.05)
    server.set_param(id="Enabled", choice="Off")
    assert server.render_and_measure()["measurement"]["rms_db"] == pytest.approx(-24, abs=0.05)


@pytest.mark.parametrize("plugin", ["ZamEQ2", "ZamComp", "ZamDelay", "Calf Monosynth", "Sidechain Synth"])
def test_writes_land_anywhere_on_real_knobs(server, load, plugin):
    load(plugin)
    random = np.random.default_rng(0)
    for param in server.list_params()["params"]:
        if server.describe_param(id=param["id"])["behavior_class"].startswith("float"):
            for fraction in (0.001, *random.random(2)):
                real = param["min"] + fraction * (param["max"] - param["min"])
                tolerance = {"rel": 1e-3, "abs": 1e-5 * (param["max"] - param["min"])}
                assert server.set_param(id=param["id"], real=real)["real"] == pytest.approx(real, **tolerance), param


@pytest.mark.parametrize(
    ("plugin", "label", "text", "real", "unit"),
    [
        ("LSP Compressor Stereo", "Ratio", "6:1", 6, ":1"),
        ("ZamDynamicEQ", "Ratio", "3:1", 3, ":1"),
        ("ZamTube", "Input level", "-6 dB", -6, "dB"),
        ("GVerb", "reverb time", "2500 ms", 2.5, "s"),
    ],
)
def test_a_unit_that_the_label_and_range_imply(server, load, plugin, label, text, real, unit):
    load(plugin)
    written = server.set_param(id=label, text=text)
    assert (written["real"], written["unit"]) == (pytest.approx(real, rel=1e-3), unit)


def test_a_plugin_of_bare_positions_gets_no_units(server, load):
    load("MDA JX10")  # its description calls 0 to 1 octaves, semitones and cents
    assert {each["unit"] for each in server.list_params()["params"]} == {None}
