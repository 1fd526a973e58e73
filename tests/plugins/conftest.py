import contextlib
import itertools

import pytest

from tests.support.client import ToolError
from tests.support.plugins import plugin_server, read_wav


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with plugin_server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def load(server):
    """Loads a plugin and sets parameters by their text. What it loaded is unloaded after the test."""
    loaded = []

    def load(plugin, settings=None):
        reply = server.load_plugin(plugin=plugin)
        loaded.append(reply["instance"])
        if settings:
            server.set_params(params=[{"id": key, "text": text} for key, text in settings.items()])
        return reply

    yield load
    for instance in loaded:
        with contextlib.suppress(ToolError):
            server.unload_plugin(instance=instance)


@pytest.fixture
def render(server, tmp_path):
    """Renders to a file and gives its samples."""
    numbers = itertools.count()

    def render(**arguments):
        return read_wav(server.render_and_measure(output_file=tmp_path / f"{next(numbers)}.wav", **arguments)["path"])

    return render
