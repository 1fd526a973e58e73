import pytest
from hypothesis import settings

from tests.support.client import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These keep real time with a sound server or a display, which a busy machine can stall.
REAL_TIME = ("test_live.py", "test_editor_window.py", "test_transport.py")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name in REAL_TIME:
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDECHAIN_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for all the tests of a module."""
    with Server(tmp_path_factory.mktemp("home")) as running:
        yield running
