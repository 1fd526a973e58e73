import pytest

from tests.support.client import Server
from tests.support.hub import hub_environment


@pytest.fixture(scope="session")
def speech_home(tmp_path_factory):
    """Shared, so that each model is converted once."""
    return tmp_path_factory.mktemp("speech")


@pytest.fixture(scope="module")
def server(speech_home):
    with Server(speech_home, env=hub_environment()) as running:
        yield running


@pytest.fixture(autouse=True)
def _shared_models(_own_home, speech_home, monkeypatch):
    monkeypatch.setenv("SIDECHAIN_HOME", str(speech_home))
