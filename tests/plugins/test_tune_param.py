import math

import numpy as np
import pytest

from tests.support.client import ToolError
from tests.support.plugins import RATE, misbehaving, plugin_server


def centroid_of(samples):
    power = (np.abs(np.fft.rfft(samples)) ** 2).sum(axis=0)
    return np.average(np.fft.rfftfreq(samples.shape[1], 1 / RATE), weights=power)


@pytest.mark.parametrize(
    ("plugin", "knob"),
    [("Sidechain Synth", "Cutoff"), ("Calf Monosynth", "Cutoff"), ("MDA JX10", "VCF Freq"), ("Calf Filter", "freq")],
)
def test_make_it_brighter(server, load, render, plugin, knob):
    load(plugin)
    server.set_param(id=knob, normalized=0.5)
    before, start_hz = render(), server.render_and_measure()["measurement"]["centroid_hz"]
    tuned = server.tune_param(id=knob, measure="centroid_hz", target=1.5 * start_hz)
    assert (tuned["reached"], tuned["committed"], tuned["start_value"]) == (True, True, start_hz)
    assert tuned["renders"] == len(tuned["trace"]) <= 9
    assert server.render_and_measure()["measurement"]["centroid_hz"] == pytest.approx(1.5 * start_hz, rel=0.01)
    assert centroid_of(render()) > 1.1 * centroid_of(before)
    assert server.get_param(id=knob) == tuned["param"]


def test_a_synth_that_smooths_only_while_it_sounds_is_tuned_on_its_true_sound(server, load):
    load("Calf Monosynth")
    tuned = server.tune_param(id="Cutoff", measure="centroid_hz", target=2000)
    assert server.render_and_measure()["measurement"]["centroid_hz"] == tuned["best_value"]


def test_a_target_lands_where_theory_says(server, load):
    load(misbehaving("Filter"))
    tuned = server.tune_param(
        id="Cutoff", measure="rms_db", target=-24 - 10 * math.log10(2), input="sine", input_hz=300
    )
    assert tuned["param"]["real"] == pytest.approx(300, rel=0.02)
    assert all(row["text"].endswith("Hz") for row in tuned["trace"])


def test_a_newly_clipped_or_broken_render_never_wins(server, load):
    load(misbehaving("Gain"))
    tuned = server.tune_param(id="Gain", measure="rms_db", goal="maximize", input="sine", input_rms_db=-13.01)
    assert tuned["reached"]
    assert 9.6 < tuned["param"]["real"] <= 10
    assert "clipped" in [row["rejected"] for row in tuned["trace"]]
    beyond = server.tune_param(id="Gain", measure="rms_db", target=3, input="sine", input_rms_db=-13.01)
    assert (beyond["reached"], beyond["param"]["real"] <= 10) == (False, True)
    load(misbehaving("Not Finite"), {"Output": "NaN Above 0 dB", "Gain": "-10 dB"})
    assert -0.4 < server.tune_param(id="Gain", measure="rms_db", goal="maximize")["param"]["real"] <= 0


def test_a_silent_render_never_wins(server, load):
    load(misbehaving("Filter"))
    assert 39.9 <= server.tune_param(id="Cutoff", measure="rms_db", goal="minimize")["param"]["real"] < 42
    server.set_param(id="Cutoff", real=20)
    assert server.tune_param(id="Cutoff", measure="centroid_hz", target=5000)["reached"]
    with pytest.raises(ToolError, match=r"No setting.*silent"):
        server.tune_param(id="Gain", measure="lufs", goal="maximize", input="silence")


def test_bounds_and_a_target_out_of_reach(server, load):
    load(misbehaving("Filter"))
    tuned = server.tune_param(id="Cutoff", measure="centroid_hz", target=15_000, min="2 kHz", max=4000)
    assert (tuned["reached"], tuned["param"]["real"]) == (False, pytest.approx(4000, rel=1e-3))
    assert "Not reached" in tuned["summary"]
    assert all(1999 < row["real"] < 4001 for row in tuned["trace"][1:])
    with pytest.raises(ToolError, match="below `max`"):
        server.tune_param(id="Cutoff", measure="centroid_hz", goal="maximize", min=4000, max=2000)


def test_a_peak_in_the_middle_of_the_knob(server, load):
    load("ZamEQ2", {"Boost/Cut 1": "12 dB", "Boost/Cut 2": "0.1 dB"})  # its release 4.2 gives NaN for a band at 0 dB
    tuned = server.tune_param(id="Frequency 1", measure="rms_db", goal="maximize", input="sine", input_hz=130)
    assert tuned["best_value"] == pytest.approx(-12, abs=0.25)
    assert tuned["param"]["real"] == pytest.approx(130, rel=0.005)


def test_a_choice(server, load):
    load("Sidechain Synth", {"Cutoff": "20 kHz"})
    assert server.tune_param(id="Osc 1 Wave", measure="centroid_hz", goal="minimize")["param"]["text"] == "Sine"


def test_a_knob_that_does_nothing_is_not_a_success(server, load):
    load(misbehaving("Filter"))
    tuned = server.tune_param(id="Gain", measure="centroid_hz", goal="maximize", max=0)
    assert (tuned["reached"], tuned["committed"], server.get_param(id="Gain")["real"]) == (False, False, 0)
    assert "does not move" in tuned["summary"]


def test_only_the_result_is_committed(server, load):
    load(misbehaving("Filter"))
    tuned = server.tune_param(id="Cutoff", measure="centroid_hz", target=9000, restore=True)
    assert (tuned["reached"], tuned["committed"], server.get_param(id="Cutoff")["real"]) == (True, False, 1000)
    assert server.tune_param(id="Cutoff", measure="centroid_hz", target=9000)["param"] == tuned["param"]
    assert server.undo_patch()["steps"] == ["tune Cutoff"]
    with pytest.raises(ToolError, match="0 steps"):
        server.undo_patch()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"measure": "brightness", "goal": "maximize"}, "No numeric measure"),
        ({"measure": "lufs", "goal": "max"}, "Choose from: maximize, minimize, target"),
        ({"measure": "lufs", "goal": "target"}, "Give a `target`"),
        ({"measure": "lufs", "goal": "maximize", "target": -3}, "takes no `target`"),
        ({"measure": "centroid_hz", "target": -3}, "above 0"),
    ],
)
def test_bad_goals(server, load, arguments, message):
    load(misbehaving("Filter"))
    with pytest.raises(ToolError, match=message):
        server.tune_param(id="Cutoff", **arguments)


def test_a_long_tune_is_a_job_that_can_be_cancelled(tmp_path):
    with plugin_server(tmp_path, SIDECHAIN_JOB_AFTER_S="0.3") as server:
        server.load_plugin(plugin=misbehaving("Heavy"))
        job = server.start("tune_param", id="Cutoff", measure="centroid_hz", goal="maximize", duration_ms=600_000)
        assert job["state"] == "running"
        assert server.set_param(id="Gain", real=-3)["real"] == -3
        assert server.job_status(job_id=job["job_id"], cancel=True)["state"] == "cancelled"
        assert server.get_param(id="Cutoff")["real"] == 1000

        job = server.start("render_and_measure", duration_ms=20_000)
        done = server.job_status(job_id=job["job_id"], wait_s=50)
        assert (done["state"], done["progress"], done["duration_ms"]) == ("done", 1, 20_000)


def test_a_macro_is_searched_with_what_it_moves(server, load):
    load(misbehaving("Macro"))
    ranked = {each["label"]: each["change"] for each in server.rank_params(measure="rms_db")["params"]}
    assert ranked["Macro"] == pytest.approx(-20, abs=0.01)
    tuned = server.tune_param(id="Macro", measure="rms_db", target=-40, input="sine")
    assert (tuned["reached"], tuned["param"]["real"]) == (True, pytest.approx(40, abs=0.3))
    assert server.render_and_measure(input="sine")["measurement"]["rms_db"] == tuned["best_value"]


def test_the_start_is_the_best_only_if_the_search_looked_everywhere(server, load):
    load(misbehaving("Gain"))
    hurried = server.tune_param(id="Gain", measure="rms_db", goal="minimize", max_renders=2, input_rms_db=-50)
    assert (hurried["reached"], "max_renders ran out" in hurried["summary"]) == (False, True)
    assert server.tune_param(id="Gain", measure="rms_db", goal="minimize", max_renders=3)["param"]["real"] == -60
    again = server.tune_param(id="Gain", measure="rms_db", goal="minimize")
    assert (again["reached"], again["committed"], "No other setting" in again["summary"]) == (True, False, True)


def test_a_dip_close_to_the_end_of_the_knob(server, load):
    load("Nekobi", {"Cutoff": "3 %"})
    dip_hz = server.render_and_measure(duration_ms=300)["measurement"]["centroid_hz"]
    server.reset_init()
    assert server.tune_param(id="Cutoff", measure="centroid_hz", target=dip_hz, duration_ms=300)["reached"]
