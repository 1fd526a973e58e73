"""rank_params, tune_params, matching and chains."""

import os

import numpy as np
import pytest
from scipy import signal

from sidechain.plugins.tuning import ranking
from tests.support.client import ToolError
from tests.support.plugins import RATE, db, misbehaving, noise, plugin_server, read_wav, write_wav

SYNTH = "Sidechain Synth"
BRIEF = {"duration_ms": 1000, "sample_rate_hz": 32_000}


def aim(measure, wanted):
    return {"measure": measure, "goal" if isinstance(wanted, str) else "target": wanted}


@pytest.mark.parametrize(
    ("plugin", "label"), [("MDA JX10", "VCF Freq"), (SYNTH, "Cutoff"), ("Calf Filter", "Frequency")]
)
def test_the_cutoff_ranks_high_for_brightness_and_is_remembered(server, load, plugin, label):
    load(plugin)
    before = server.list_params()
    ranked = server.rank_params(measure="centroid_hz", limit=100)["params"]
    assert {each["label"]: each["change"] for each in ranked[:3]}[label] > 0
    sizes = [abs(each["change"]) for each in ranked if each["caveat"] != "bypasses"]
    assert sizes == sorted(sizes, reverse=True)
    assert ranked[0]["caveat"] != "bypasses"
    assert server.list_params() == before
    assert "centroid_hz +" in server.get_semantic_map(filter=label)["params"][0]["measured"]


def test_ranking_gives_the_true_change_and_no_credit_for_muting(server, load):
    load(misbehaving("Groups"))
    ranked = server.rank_params(measure="rms_db")["params"]
    assert [each["change"] for each in ranked[:2]] == pytest.approx([40, 40], abs=0.01)
    assert (ranked[0]["more_at"], ranked[0]["less_at"]) == ("20.00 dB", "-20.00 dB")
    assert (ranked[-1]["label"], ranked[-1]["change"], ranked[-1]["caveat"]) == ("Mute", 0, "mutes")


def test_ranking_is_not_fooled_by_randomness(server, load):
    load(misbehaving("Random"))
    brightness = server.rank_params(measure="centroid_hz", duration_ms=100, input="sine", input_rms_db=-10)
    assert (brightness["randomness"] > 0, brightness["params"][0]["change"]) == (True, 0)
    assert server.rank_params(measure="rms_db", duration_ms=100)["params"][0]["change"] == pytest.approx(40, abs=0.5)


@pytest.mark.parametrize(
    ("plugin", "settings", "ids"),
    [
        (SYNTH, {}, ["LFO Rate", "LFO to Pitch"]),
        ("MDA JX10", {"OSC Mix": "0", "VCF Reso": "0"}, ["LFO Rate", "Vibrato"]),
        ("Calf Monosynth", {"mwhl2lfo": "0", "lfo_delay": "0", "cutoff": "2 kHz"}, ["lfo_rate", "lfo2pitch"]),
    ],
)
def test_a_6_hz_vibrato_of_30_cents(server, load, render, plugin, settings, ids):
    load(plugin, settings)
    objectives = [aim("vibrato_rate_hz", 6), aim("vibrato_depth_cents", 30)]
    assert server.tune_params(ids=ids, objectives=objectives, duration_ms=2500)["reached"]
    # Independently: the instantaneous frequency of the fundamental.
    wave = render(duration_ms=4000, gate_ms=4000, max_tail_ms=0)[0]
    fundamental_hz = server.render_and_measure(measures=["pitch_hz"])["measurement"]["pitch_hz"]
    band = signal.butter(4, [0.75 * fundamental_hz, 1.25 * fundamental_hz], "bandpass", fs=RATE, output="sos")
    hz = np.diff(np.unwrap(np.angle(signal.hilbert(signal.sosfiltfilt(band, wave))))) * RATE / (2 * np.pi)
    cents = 1200 * np.log2(np.abs(hz[RATE : 3 * RATE]) / fundamental_hz)
    swing = np.abs(np.fft.rfft(cents - cents.mean())) / RATE
    assert (np.argmax(swing[:60]) / 2, swing[12]) == (6, pytest.approx(30, rel=0.2))


@pytest.mark.parametrize(
    ("plugin", "settings", "ids"),
    [
        (SYNTH, {}, ["LFO Rate", "LFO to Filter"]),
        (
            "Calf Monosynth",
            {"mwhl2lfo": "0", "lfo_delay": "0", "lfo2pitch": "0", "cutoff": "1 kHz"},
            ["lfo_rate", "lfo2filter"],
        ),
    ],
)
def test_a_deep_wobble_at_4_hz(server, load, plugin, settings, ids):
    load(plugin, settings)
    objectives = [aim("wobble_rate_hz", 4), aim("wobble_depth_hz", "maximize")]
    tuned = server.tune_params(ids=ids, objectives=objectives, duration_ms=2000, max_renders=60)
    assert tuned["reached"]
    assert tuned["params"][0]["real"] == pytest.approx(4, rel=0.02)
    assert tuned["outcomes"][1]["after"] > 1000


@pytest.mark.parametrize(
    ("plugin", "settings", "ids"),
    [
        (SYNTH, {"Attack": "200 ms", "Drive": "50 %", "Sustain": "30 %"}, ["Attack", "Drive"]),
        ("MDA JX10", {"ENV Att": "0.6", "ENV Sus": "0.8"}, ["ENV Att", "ENV Dec", "ENV Sus"]),
    ],
)
def test_punchier(server, load, render, plugin, settings, ids):
    def crest_db():
        wet = render(max_tail_ms=0, **BRIEF)
        return 20 * np.log10(np.abs(wet).max()) - db(wet)

    load(plugin, settings)
    before = crest_db()
    tuned = server.tune_params(ids=ids, objectives=[aim("crest_db", "maximize")], **BRIEF)
    assert tuned["reached"]
    assert crest_db() == pytest.approx(tuned["outcomes"][0]["after"], abs=0.05)
    assert crest_db() > before + 3


@pytest.mark.parametrize(("plugin", "ids"), [(SYNTH, ["Width"]), ("Calf Stereo Tools", ["slev", "stereo_base"])])
def test_wider(server, load, render, plugin, ids):
    load(plugin)
    before = np.corrcoef(render(**BRIEF))[0, 1]
    assert server.tune_params(ids=ids, objectives=[aim("stereo_width", "maximize")], **BRIEF)["reached"]
    assert np.corrcoef(render(**BRIEF))[0, 1] < before - 0.3


@pytest.mark.parametrize(("plugin", "ids"), [(SYNTH, ["Cutoff", "Volume"]), ("Calf Filter", ["freq", "level_out"])])
@pytest.mark.parametrize("limit", [{"within": 0.5}, {"max_rise": 0}])
def test_brighter_but_no_louder(server, load, plugin, ids, limit):
    load(plugin)
    before = server.render_and_measure(**BRIEF)["measurement"]
    constraints = [{"measure": "lufs", **limit}]
    tuned = server.tune_params(ids=ids, objectives=[aim("centroid_hz", "maximize")], constraints=constraints, **BRIEF)
    after = server.render_and_measure(**BRIEF)["measurement"]
    assert tuned["reached"]
    assert [each["after"] for each in tuned["outcomes"]] == [after["centroid_hz"], after["lufs"]]
    assert after["centroid_hz"] > 2 * before["centroid_hz"]
    assert -limit.get("within", 100) <= after["lufs"] - before["lufs"] <= limit.get("within", 0)


def test_a_choice_among_the_parameters(server, load):
    load(SYNTH)
    objectives = [aim("centroid_hz", 9000), aim("rms_db", -40)]
    tuned = server.tune_params(ids=["Filter Type", "Cutoff", "Volume"], objectives=objectives, **BRIEF)
    assert tuned["reached"]
    assert not tuned["params"][0]["text"].lower().startswith("low")


def test_what_cannot_be_had_is_said_and_not_committed(server, load):
    load(misbehaving("Filter"))
    constraints = [{"measure": "rms_db", "min": 10}]
    tuned = server.tune_params(
        ids=["Cutoff", "Gain"], objectives=[aim("centroid_hz", 5000)], constraints=constraints, **BRIEF
    )
    assert (tuned["reached"], tuned["committed"], server.get_param(id="Cutoff")["real"]) == (False, False, 1000)
    bounds = [{"id": "Cutoff", "max": "500 Hz"}]
    tuned = server.tune_params(ids=["Cutoff"], objectives=[aim("centroid_hz", 9000)], bounds=bounds, max_renders=20)
    assert (tuned["reached"], tuned["renders"] <= 20, tuned["params"][0]["real"]) == (
        False,
        True,
        pytest.approx(500, rel=1e-3),
    )
    with pytest.raises(ToolError, match="length <= 16"):
        server.tune_params(ids=list(range(17)), objectives=[aim("lufs", -20)])


def test_the_answer_does_not_depend_on_the_cores(server, load):
    answers = []
    for cores in ({min(os.sched_getaffinity(0))}, os.sched_getaffinity(0)):
        pid = load(SYNTH)["pid"]
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            os.sched_setaffinity(int(thread), cores)
        objectives = [aim("crest_db", "maximize"), aim("centroid_hz", 2000)]
        answers.append(
            server.tune_params(ids=["Cutoff", "Drive", "Osc 1 Wave"], objectives=objectives, seed=3, **BRIEF)
        )
    assert answers[0] == answers[1]


def test_a_synth_is_matched_to_a_sample_at_its_pitch(server, load, render, tmp_path):
    hidden = {"VCF Freq": "0.7", "VCF Reso": "0.4", "ENV Att": "0.3", "ENV Rel": "0.5"}
    load("MDA JX10", hidden)
    sample = render(note=52)
    late = write_wav(tmp_path / "sample.wav", np.hstack([np.zeros((2, RATE // 4), np.float32), sample]))
    server.reset_init()
    tuned = server.tune_params(ids=list(hidden), match_file=late)
    assert tuned["reached"]
    assert [each["real"] for each in tuned["params"]] == pytest.approx(
        [float(each) for each in hidden.values()], abs=0.06
    )


def test_an_eq_is_matched_to_a_track_at_another_level(server, load, tmp_path):
    track = "/usr/share/sonic-pi/samples/loop_amen_full.flac"
    shape = {"ft_0": "Lo-shelf", "f_0": "150 Hz", "ft_1": "Hi-shelf", "f_1": "5 kHz", "Input gain": "-12 dB"}
    load("LSP Parametric Equalizer x16 Stereo", shape | {"g_0": "-5 dB", "g_1": "4 dB", "Output gain": "-7 dB"})
    server.render_and_measure(input_file=track, output_file=tmp_path / "reference.wav")
    server.set_params(params=[{"id": each, "real": 0} for each in ("g_0", "g_1", "Output gain")])
    tuned = server.tune_params(ids=["g_0", "g_1"], match_file=tmp_path / "reference.wav", input_file=track)
    assert [each["real"] for each in tuned["params"]] == pytest.approx([-5, 4], abs=0.2)


def add(*plugins):
    return [{"op": "add", "plugin": plugin} for plugin in plugins]


def test_a_chain_sums_its_latency_and_can_be_rearranged(server, load, render, tmp_path):
    dry = noise()
    dry_file = write_wav(tmp_path / "dry.wav", dry)
    load(misbehaving("Latency"), {"Mode": "Long"})
    chain = server.edit_chain(edits=add(misbehaving("Gain"), misbehaving("Latency"), misbehaving("Sidechain Bus")))[
        "chain"
    ]
    assert [each["slot"] for each in chain] == ["latency", "gain", "latency-2", "sidechain-bus"]
    server.set_params(params=[{"id": "latency-2/Mode", "choice": "Medium"}, {"id": "Gain", "real": -20}])
    reply = server.render_and_measure(input_file=dry_file, sidechain_file=dry_file, output_file=tmp_path / "o.wav")
    np.testing.assert_allclose(read_wav(reply["path"]), dry * np.abs(dry) / 10, atol=1e-6)
    assert reply["latency_ms"] == 6000 / 48
    with pytest.raises(ToolError, match="ambiguous"):
        server.get_param(id="Mode")

    server.edit_chain(edits=[{"op": "remove", "slot": "sidechain-bus"}, {"op": "bypass", "slot": "gain"}])
    np.testing.assert_array_equal(render(input_file=dry_file), dry)
    server.undo_patch()
    assert server.get_param(id="gain/0")["real"] == -20


def test_the_order_of_a_chain_is_heard(server, load):
    load(misbehaving("Gain"), {"Gain": "20 dB"})
    server.edit_chain(edits=[{"op": "add", "plugin": misbehaving("Heavy"), "slot": "drive"}])
    server.set_params(params=[{"id": "Drive", "real": 100}, {"id": "Cutoff", "real": 20_000}])
    stimulus = {"input": "sine", "duration_ms": 200}
    assert server.render_and_measure(**stimulus)["measurement"]["peak_db"] == pytest.approx(-12, abs=0.2)
    server.edit_chain(edits=[{"op": "move", "slot": "drive", "position": 1}])
    assert server.render_and_measure(**stimulus)["measurement"]["peak_db"] == pytest.approx(3.7, abs=0.2)


def test_a_bad_chain_edit_changes_nothing(server, load):
    before = load(SYNTH)
    for edits, message in [
        (add("ZamEQ2", "MDA JX10"), "only be first"),
        ([{"op": "remove"}], "needs a plugin"),
        ([*add("ZamEQ2"), {"op": "bypass", "slot": "zam"}], "No slot"),
    ]:
        with pytest.raises(ToolError, match=message):
            server.edit_chain(edits=edits)
    assert server.edit_chain()["chain"] == before["chain"]


def test_patches_leases_and_tuning_work_across_a_chain(tmp_path):
    with plugin_server(tmp_path) as one, plugin_server(tmp_path) as other:
        one.load_plugin(plugin=SYNTH, instance="pad")
        one.edit_chain(edits=add("Calf Filter", "ZamComp"))
        objectives = [aim("centroid_hz", 400), aim("lufs", -20)]
        assert one.tune_params(ids=["calf-filter/freq", "Volume"], objectives=objectives)["reached"]
        measured = one.render_and_measure()["measurement"]
        one.save_state(name="dark")
        one.acquire_lease(section="calf-filter/Main")
        other.connect_live(instance="pad")
        with pytest.raises(ToolError, match="holds a lease"):
            other.set_param(id="calf-filter/freq", real=100)
        other.load_plugin(plugin=SYNTH)
        assert "becomes" in other.load_state(name="dark")["note"]
        assert other.render_and_measure()["measurement"] == measured


def test_a_change_that_reverses_when_measured_again_is_a_fluke():
    up, less, down = (ranking.Effect(change, 1, 0, None) for change in (30, 20, -10))
    assert (ranking.agreed(up, less).change, ranking.agreed(up, down).change) == (20, 0)
