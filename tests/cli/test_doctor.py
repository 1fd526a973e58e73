import json
import shlex
import subprocess
import sys

import anyio
from mcp import Client, StdioServerParameters


def doctor(tmp_path, *flags, **env):
    env = {"SIDECHAIN_HOME": str(tmp_path / "my home"), "SIDECHAIN_AUDIO_BACKEND": "null", **env}
    command = [sys.executable, "-m", "sidechain", "doctor", *flags]
    return subprocess.run(command, env={"PATH": "/usr/bin", **env}, capture_output=True, text=True, check=True).stdout


def test_a_whole_installation_passes_and_its_config_starts_the_server(tmp_path):
    report = json.loads(doctor(tmp_path, "--json"))
    assert [each for each in report["checks"] if not each["ok"]] == []
    assert report["ok"]
    configs = {each["client"]: each["config"] for each in report["clients"]}
    entry = json.loads(configs["Claude Desktop"])["mcpServers"]["sidechain"]
    assert json.loads(configs["Cursor"])["mcpServers"]["sidechain"] == entry
    assert json.loads(configs["VS Code"])["servers"]["sidechain"] == entry | {"type": "stdio"}
    words = shlex.split(configs["Claude Code"])
    assert words[words.index("--") + 1 :] == [entry["command"], *entry["args"]]
    assert f"SIDECHAIN_HOME={tmp_path}/my home" in words

    async def load():
        async with Client(StdioServerParameters(**entry, cwd="/")) as client:
            return await client.call_tool("load_plugin", {"plugin": "Sidechain Synth"})

    assert not anyio.run(load).is_error


def test_each_fault_says_how_to_mend_it(tmp_path):
    (tmp_path / "file").touch()
    broken = {"SIDECHAIN_HOME": f"{tmp_path}/file/home", "SIDECHAIN_PLUGIN_PATH": f"{tmp_path}/typo"}
    broken |= {"SIDECHAIN_SCSYNTH": f"{tmp_path}/none", "SIDECHAIN_AUDIO_BACKEND": "wasapi"}
    report = json.loads(doctor(tmp_path, "--json", **broken))
    faults = {each["name"]: each["detail"] for each in report["checks"] if not each["ok"]}
    cures = {"home": "SIDECHAIN_HOME", "plugin folders": "typo", "scsynth": "apt install", "audio device": "Connect"}
    assert not report["ok"]
    assert faults.keys() == cures.keys()
    assert all(cure in faults[name] for name, cure in cures.items())
    printed = doctor(tmp_path, **broken)
    assert printed.count("MEND") == len(cures)
    assert all(detail in printed for detail in faults.values())
