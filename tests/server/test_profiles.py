import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sidechain.analysis.catalog import MEASURES
from sidechain.plugins.roles import ROLES
from sidechain.server import reference
from sidechain.server.profiles import PROFILES, tools_of
from tests.support.client import Server, ToolError

DOCS = Path(__file__).parents[2] / "docs"


def names(profile):
    return {tool.name for tool in tools_of(profile)}


@pytest.mark.parametrize(("profile", "most_tools", "most_bytes"), [("full", 60, 40_000), ("editing", 35, 24_000)])
def test_the_list_keeps_to_its_budget(tmp_path, profile, most_tools, most_bytes):
    with Server(tmp_path, env={"SIDECHAIN_PROFILE": profile}) as server:
        tools = [tool.model_dump(exclude_none=True, by_alias=True) for tool in server.tools()]
    size = len(json.dumps(tools, separators=(",", ":")))
    assert (len(tools) <= most_tools, size <= most_bytes) == (True, True), (len(tools), size)
    command = [sys.executable, "-m", "sidechain", "--profile", profile, "--profile-info"]
    assert f"{len(tools)} tools, {size:,} bytes" in subprocess.check_output(command, text=True)


def test_every_profile_names_real_tools():
    assert all(names(profile) == {*tools.split(), "job_status"} for profile, tools in PROFILES.items())


def test_editing_has_every_tool_that_stands_for_one_of_audacity4mcp():
    calls = "\n".join(
        line.split("|")[2] for line in (DOCS / "audacity4mcp.md").read_text().splitlines() if line.count("|") > 2
    )
    used = set(re.findall(r"`(\w+)", calls)) & names("full")
    assert len(used) > 15
    assert used <= names("editing")


def test_single_tools_are_added_and_left_out(tmp_path):
    with Server(tmp_path, "--profile", "Minimal, +view_audio,-tune_param") as server:
        assert {tool.name for tool in server.tools()} == names("minimal") - {"tune_param"} | {"view_audio"}
        with pytest.raises(ToolError, match="not in this server's profile"):
            server.tune_param(id="x", measure="lufs")
    done = subprocess.run(
        [sys.executable, "-m", "sidechain", "--profile", "edit"], capture_output=True, text=True, check=False
    )
    assert (done.returncode, "Choose from: full, plugins, editing" in done.stderr) == (1, True)


def test_the_guide_names_only_what_exists(server):
    (prompt,) = server.portal.call(server.client.list_prompts).prompts
    guide = server.portal.call(server.client.get_prompt, prompt.name).messages[0].content.text
    assert set(re.findall(r"`([a-z]+\.[a-z]+)`", guide)) <= ROLES
    assert set(re.findall(r"`(\w+_(?:hz|db|cents|percent|s|width))`", guide)) <= set(MEASURES)


def test_the_tool_reference_is_up_to_date():
    assert (DOCS / "tools.md").read_text(encoding="utf-8") == reference.markdown(), "run `make docs`"
