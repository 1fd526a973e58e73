import importlib.metadata
import json
import shlex
import sys

import pytest

from sidechain import extras
from sidechain.errors import SidechainError

PIP = [sys.executable, "-m", "pip", "install"]
UV = ["uv", "pip", "install", "--python", sys.executable]


@pytest.mark.parametrize(
    ("installer", "origin", "expected"),
    [
        ("pip", {"url": "file:///a%20b", "dir_info": {}}, [*PIP, "sidechain[compose] @ file:///a%20b"]),
        ("pip", {"url": "file:///a", "dir_info": {"editable": True}}, [*PIP, "-e", "sidechain[compose] @ file:///a"]),
        ("uv", {"url": "file:///s.whl", "archive_info": {}}, [*UV, "sidechain[compose] @ file:///s.whl"]),
        (
            "pip",
            {"url": "https://example.org/s.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            [*PIP, "sidechain[compose] @ git+https://example.org/s.git@abc"],
        ),
        ("pip", {}, [*PIP, ".[compose]"]),
    ],
)
def test_a_missing_extra_is_installed_from_where_sidechain_came(monkeypatch, tmp_path, installer, origin, expected):
    (tmp_path / "INSTALLER").write_text(f"{installer}\n")
    if origin:
        (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(importlib.metadata, "distribution", lambda _: importlib.metadata.Distribution.at(tmp_path))
    monkeypatch.setitem(sys.modules, "supriya", None)
    with pytest.raises(SidechainError) as raised:
        extras.require("compose")
    assert shlex.split(str(raised.value).partition("with: ")[2])[: len(expected)] == expected
