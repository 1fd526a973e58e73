"""Runs the manual's examples: Python blocks, `sidechain` commands, and tool calls written as `name {json}`."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import mido
import pytest

from sidechain.audio.reader import read_audio
from sidechain.audio.writer import write_audio
from tests.support.client import Server
from tests.support.hub import hub_environment
from tests.support.jack import Jack
from tests.support.screen import Screen

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SPEECH = "/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0870.wav"
MUSIC = "/usr/share/sonic-pi/samples/loop_amen_full.flac"
# The files that the examples take for granted.
INPUTS = {
    SPEECH: ["interview.wav", "episode.wav", "take.wav", "show.wav", "talk.m4a"],
    MUSIC: ["mix.wav", "dry.wav", "wet.wav", "set.flac", "references/a.flac", "album/one.wav", "album/two.wav"],
}
INPUTS_BY_PAGE = {"ears.md": {SPEECH: ["episode.mp3"]}}
_TOOL_CALL = re.compile(r"^([a-z_]+) +(\{.*?\})\s*(?=^[a-z_]+ +\{|\Z)", re.MULTILINE | re.DOTALL)


def examples(page):
    """Each example in order, as its kind and its code, words or call."""
    for language, block in re.findall(
        r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    ):
        if language == "python":
            yield "python", block
        elif language in ("", "sh"):
            yield from (("command", line) for line in block.splitlines() if line.startswith("sidechain "))
            yield from (("tool", (name, json.loads(arguments))) for name, arguments in _TOOL_CALL.findall(block))


def furnish(home, page):
    for source, names in [*INPUTS.items(), *INPUTS_BY_PAGE.get(page.name, {}).items()]:
        audio = read_audio(source)
        for name in names:
            write_audio(home / name, type(audio)(audio.samples / 2, audio.sample_rate))
    shutil.copytree(ROOT / "examples", home / "examples")
    riff = mido.MidiFile()
    riff.add_track().extend([mido.Message("note_on", note=48), mido.Message("note_off", note=48, time=240)])
    riff.save(home / "riff.mid")


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(tmp_path, page):
    furnish(tmp_path, page)
    env = {"HOME": str(tmp_path), **hub_environment()}
    with ExitStack() as stack:
        if page.name == "live.md":
            env |= stack.enter_context(Jack()).env | {"DISPLAY": stack.enter_context(Screen()).display}
        server = None
        for kind, example in examples(page):
            if kind == "tool":
                server = server or stack.enter_context(Server(tmp_path / "home", env=env))
                assert server.call(example[0], **example[1]).get("reached", True), example
                continue
            words = ["-c", example] if kind == "python" else ["-m"]
            command = shlex.join([sys.executable, *words]) + (f" {example}" if kind == "command" else "")
            done = subprocess.run(
                command, shell=True, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, f"{example}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                target,
                anchor,
            )
