"""What is remembered of parameters, across servers and updates."""

import shutil

import pytest

from sidechain.plugins.roles import suggest_role
from tests.support.client import ToolError
from tests.support.plugins import misbehaving, plugin_server

CUTOFF = {
    "id": "Cutoff",
    "role": "filter.cutoff",
    "aliases": ["Brightness"],
    "polarity": "up = brighter",
    "notes": "'; --",
}


def test_a_later_server_recalls_without_probing_or_loading(tmp_path):
    with plugin_server(tmp_path / "one", "--semantic-dir", tmp_path / "semantics") as server:
        server.load_plugin(plugin=misbehaving("Filter"))
        assert server.describe_param(id="Cutoff")["cached"] is False
        server.annotate_params(params=[CUTOFF])
        server.annotate_params(params=[{"id": "brightness", "aliases": ["Brightness", "tone"]}])
        known = server.get_semantic_map()
    with plugin_server(tmp_path / "two", SIDECHAIN_SEMANTIC_DIR=str(tmp_path / "semantics")) as server:
        assert server.get_semantic_map(plugin=misbehaving("Filter")) == known
        cutoff = known["params"][1]
        assert (cutoff["behavior_class"], cutoff["role"], cutoff["notes"]) == ("float:log:hz", "filter.cutoff", "'; --")
        server.load_plugin(plugin=misbehaving("Filter"))
        assert server.describe_param(id="filter.cutoff")["cached"] is True
        assert server.set_param(id="TONE", text="2 kHz")["label"] == "Cutoff"
        assert server.tune_param(id="brightness", measure="centroid_hz", target=7000)["reached"]
        server.forget_semantics()
        assert server.describe_param(id="Cutoff")["cached"] is False
        with pytest.raises(ToolError, match="No parameter"):
            server.get_param(id="tone")


def test_names_are_checked(server, load):
    load(misbehaving("Groups"))
    with pytest.raises(ToolError, match="already means Level"):
        server.annotate_params(params=[{"id": "Left", "notes": "lost"}, {"id": "Trim", "aliases": ["level"]}])
    assert not any(each["notes"] for each in server.get_semantic_map()["params"])
    server.annotate_params(params=[{"id": "Left", "role": "side"}, {"id": "Right", "role": "side"}])
    with pytest.raises(ToolError, match="ambiguous"):
        server.get_param(id="side")


def test_obvious_roles_are_suggested_and_work_as_ids(server, load):
    load("Sidechain Synth")
    roles = {each["label"]: (each["role"], each["suggested_role"]) for each in server.get_semantic_map()["params"]}
    assert roles["Cutoff"] == (None, "filter.cutoff")
    assert (roles["Attack"][1], roles["Filter Attack"][1], roles["LFO Rate"][1]) == (
        "amp.attack",
        "filter.attack",
        "lfo.rate",
    )
    assert server.get_param(id="amp.attack")["label"] == "Attack"


@pytest.mark.parametrize(
    ("label", "section", "unit", "role"),
    [
        ("VCF Freq", "VCF", "", "filter.cutoff"),
        ("Attack", "Filter Envelope", "ms", "filter.attack"),
        ("Attack", "Main", "dB", None),
        ("Pulse Width", "Osc", "%", None),
        ("Threshold", "Main", "dB", "dynamics.threshold"),
        ("Cutoff Key Track", "Filter", "%", None),
        ("Env->Cutoff", "Filter", "cents", None),
    ],
)
def test_suggestions(label, section, unit, role):
    assert suggest_role(label, section, unit) == role


def test_a_mode_never_yields_a_stale_meaning(tmp_path):
    with plugin_server(tmp_path) as server:
        server.load_plugin(plugin=misbehaving("Sync Switch"))
        server.annotate_params(params=[{"id": "Rate", "role": "lfo.rate"}])
        server.set_param(id="Sync", choice="On")
        assert server.describe_param(id="lfo.rate")["behavior_class"] == "choice"
    with plugin_server(tmp_path) as server:
        server.load_plugin(plugin=misbehaving("Sync Switch"))
        assert server.describe_param(id="lfo.rate")["unit"] == "Hz"


def test_an_update_drops_the_meanings_and_keeps_the_annotations(tmp_path):
    bundle = tmp_path / "plugins" / "updated.lv2"
    bundle.mkdir(parents=True)
    shutil.copy("/usr/lib/lv2/mda.lv2/Overdrive.so", bundle)
    # The bundle is found before the system's own, so it stands for a newer release of that plugin.
    uri = "http://drobilla.net/plugins/mda/Overdrive"
    (bundle / "manifest.ttl").write_text(
        f"<{uri}> a <http://lv2plug.in/ns/lv2core#Plugin> ; <http://lv2plug.in/ns/lv2core#binary> <Overdrive.so> ;"
        " <http://www.w3.org/2000/01/rdf-schema#seeAlso> <Overdrive.ttl> ."
    )
    shutil.copy("/usr/lib/lv2/mda.lv2/Overdrive.ttl", bundle)
    env = {"SIDECHAIN_PLUGIN_PATH": str(bundle.parent)}
    with plugin_server(tmp_path, **env) as server:
        server.load_plugin(plugin=bundle)
        server.annotate_params(params=[{"id": "Drive", "aliases": ["grit"]}])
        before = server.get_semantic_map()
    description = (bundle / "Overdrive.ttl").read_text()
    (bundle / "Overdrive.ttl").write_text(
        description.replace('"drive"', '"amount"').replace("maximum 1.0", "maximum 2.0")
    )
    with plugin_server(tmp_path, **env) as server:
        recalled = server.get_semantic_map(plugin=bundle)["params"][0]
        assert (recalled["aliases"], recalled["max"]) == (["grit"], None)
        server.load_plugin(plugin=bundle)
        described = server.describe_param(id="grit")
        assert (described["id"], described["max"], described["cached"]) == ("amount", 2, False)
        assert server.get_semantic_map()["fingerprint"] != before["fingerprint"]
