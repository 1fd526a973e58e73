import pytest

from sidechain.editor import Project


@pytest.fixture
def project():
    with Project.open() as opened:
        yield opened
