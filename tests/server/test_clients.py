"""What real clients need: either handshake, next to no environment, and simple schemas."""

import sys

import gcf
import pytest

from tests.support.client import Server

# The client library adds HOME, PATH and a few more, so this starts the server anew without them.
BARE = (
    "import os, sys; os.chdir('/'); "
    "os.execve(sys.executable, [sys.executable, '-m', 'sidechain'], {'SIDECHAIN_HOME': os.environ['SIDECHAIN_HOME']})"
)
SCHEMA_KEYS = {"type", "description", "default", "enum", "items", "properties", "required"}
SCHEMA_KEYS |= {"minimum", "maximum", "exclusiveMinimum", "minItems", "maxItems"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows needs SYSTEMROOT")
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_workbench_works_with_no_environment_from_the_root_folder(tmp_path, mode):
    with Server(tmp_path / "home", mode=mode, command=("-c", BARE), env={"SIDECHAIN_MCP_FORMAT": "gcf"}) as server:
        assert (server.client.protocol_version >= "2026") == (mode == "auto")
        server.load_plugin(plugin="Sidechain Synth")
        asked = {"note": 69, "measures": ["pitch_hz"], "view": True, "output_file": tmp_path / "a.wav"}
        text, picture = server.raw("render_and_measure", **asked).content
        assert gcf.decode_generic(text.text)["measurement"]["pitch_hz"] == pytest.approx(440, rel=0.01)
        assert picture.mime_type == "image/png"
        server.import_audio(path=tmp_path / "a.wav")
        assert server.master_audio(pipeline="music", output_file=tmp_path / "a.mp3")["met"]
        piece = server.sc_render(code="play(pluck_tone, 'A4', 0, 1)", duration=1, measures=["pitch_hz"])
        assert piece["measurement"]["pitch_hz"] == pytest.approx(440, rel=0.01)


def parts(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from parts(inner)


def test_every_schema_is_flat(server):
    for tool in server.tools():
        assert tool.description
        assert tool.input_schema["type"] == "object"
        for part in parts(tool.input_schema):
            assert part.keys() <= SCHEMA_KEYS, tool.name
            assert part["type"] in ("object", "array", "string", "number", "integer", "boolean"), tool.name
            assert (part["type"] == "array") == ("items" in part), tool.name
            assert "sample_rate" not in part.get("properties", ()), f"{tool.name}: the name is sample_rate_hz"


def test_hints_tell_what_a_tool_may_do(server):
    for tool in server.tools():
        hints = tool.annotations.read_only_hint, tool.annotations.destructive_hint
        assert hints in [(True, False), (False, False), (False, True)], tool.name
        if "overwrite" in tool.input_schema["properties"]:
            assert hints == (False, True), tool.name
