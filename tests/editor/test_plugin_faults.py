"""With the test plugins, whose answers are known."""

import numpy as np
import pytest

from tests.editor.sounds import noise, read, write
from tests.support.client import ToolError
from tests.support.plugins import misbehaving, plugin_server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with plugin_server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def source(server, tmp_path):
    server.open_project(path=write(tmp_path / "a.wav", samples := noise(1)))
    return samples


def exported(server, folder):
    return read(server.export_audio(output_file=folder / "out.wav", overwrite=True)["path"])


def test_latency_is_compensated_to_the_sample_and_mono_stays_mono(server, source, tmp_path):
    late = [{"plugin": misbehaving("Latency"), "params": {"Mode": mode}} for mode in ("Long", "Medium")]
    server.edit(ops=[{"op": "apply_plugins", "plugins": late, "start_s": 0.25, "end_s": 0.5, "smooth_ms": 0}])
    server.set_chain(track="a", plugins=late)
    server.set_chain(plugins=late[:1])
    assert np.array_equal(exported(server, tmp_path), source)


@pytest.mark.parametrize(
    ("plugin", "params", "message"), [("Crash", {"When": "On Signal"}, "crash"), ("Not Finite", {}, "not finite")]
)
def test_a_faulty_plugin_leaves_the_project_intact(server, source, tmp_path, plugin, params, message):
    plugins = [{"plugin": misbehaving(plugin), "params": params}]
    with pytest.raises(ToolError, match=message):
        server.edit(ops=[{"op": "reverse"}, {"op": "apply_plugins", "plugins": plugins}])
    server.set_chain(track="a", plugins=plugins)
    with pytest.raises(ToolError, match=message):
        exported(server, tmp_path)
    server.set_chain(track="a", plugins=[])
    assert np.array_equal(exported(server, tmp_path), source)
