"""Every argument of every tool and editor operation gets odd values, and each call a quick, short, clear reply.

A run sends a seeded sample of the values. SIDECHAIN_TEST_EFFORT=10 sends ten times as many, which takes minutes.
"""

import os
import random
import time

import psutil
import pytest

from sidechain.editor.ops import catalog
from sidechain.server.tools import TOOLS
from tests.support.client import Server, ToolError
from tests.support.plugins import noise, write_wav

MOST_SECONDS = 10
MOST_CHARACTERS = 20_000
MOST_MEMORY = 3 << 30
CAPPED_SERVER = f"""
import os, resource
resource.setrlimit(resource.RLIMIT_DATA, ({MOST_MEMORY},) * 2)
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30,) * 2)
os.chdir(os.environ["HOME"])
from sidechain.cli import main
main()
"""

NUMBERS = [0, -1, 1e-300, 2**31, 2**63, -(2**63) - 1, 10**30, 1e15, 1e308, -1e308, "nan", "-inf"]
WORDS = ["", " ", "\0", "a\nb|c", "{0.x} {name!z} %s %n", "'; DROP TABLE x; --", "(*[\\", "音🎵\u202e", "²", "9" * 5000]
WORDS += ["x" * 200_000, "1e999", "nan", "..", "../up.wav"]
ANY_TYPE = [None, True, 1.5, "word", [], [None], [[[1]]], {}, {"a": {"b": []}}]
PLUCK = "with score.at(0): score.add_synth(pluck_tone, freq=440)"


class Bench:
    """A server with a plugin loaded and a project open, and no way to a loudspeaker, a display or a model hub."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.audio = str(write_wav(folder / "noise.wav", noise(frames=24_000)))
        self.faults = []
        for suffix in (".wav", ".mid", ".txt", ".aup3", ".vstpreset", ".sidechain"):
            (folder / f"junk{suffix}").write_bytes(random.Random(0).randbytes(999))
        (folder / "empty.wav").touch()
        (folder / "folder.wav").mkdir()
        (folder / "loop.wav").symlink_to("loop.wav")
        os.mkfifo(folder / "pipe.wav")
        names = [each.name for each in sorted(folder.glob("*.*"))]
        names += ["junk.wav/under.wav", "junk.wav/under", "nul\0.wav", "n" * 300, "n" * 300 + ".wav", "{x}{.wav"]
        names += ["d/" * 3000 + "deep.wav", "no suffix", "new\nline.wav", "loop.wav/in"]
        self.paths = [f"{folder}/{name}" for name in names] + ["~no-such-user/a.wav", f"file://{self.audio}"]
        self.restore()
        server.save_state(name="kept")
        server.save_song(name="kept", code=PLUCK)

    def restore(self):
        try:
            self.server.get_param(id="Cutoff")
        except ToolError:
            self.server.load_plugin(plugin="Sidechain Synth")
        try:
            project = self.server.get_project()
        except ToolError:
            project = {}
        if (project.get("track_count"), project.get("duration_s")) != (1, 0.5):
            self.server.open_project(path=self.audio)

    def valid(self, tool):
        """Arguments that get a call past its first checks."""
        cutoff, short = {"id": "Cutoff"}, {"duration_ms": 100}
        tuning = {"measure": "centroid_hz", "goal": "maximize"}
        particular = {
            "set_param": {"real": 900},
            "set_params": {"params": [cutoff | {"real": 900}]},
            "annotate_params": {"params": [cutoff]},
            "render_and_measure": short,
            "tune_param": tuning | short | {"max_renders": 2},
            "tune_params": short | {"objectives": [tuning], "max_renders": 4},
            "rank_params": short | {"filter": "Cutoff"},
            "save_state": {"name": "kept"},
            "load_state": {"name": "kept"},
            "make_genre": {"overwrite": True},
            "master_audio": {"path": self.audio, "output_file": f"{self.folder}/out/master.wav", "overwrite": True},
            "export_audio": {"output_file": f"{self.folder}/out/mix.mp3", "overwrite": True},
            "export_labels": {"output_file": f"{self.folder}/out/labels.cue", "overwrite": True},
            "edit_by_text": {"max_pause_s": 1},
        }
        return self.filled(tool.schema) | particular.get(tool.name, {})

    def filled(self, schema):
        """The required fields of an object."""
        known = {"id": "Cutoff", "ids": ["Cutoff"], "measure": "centroid_hz", "plugin": "Sidechain Synth"}
        known |= {"path": self.audio, "reference": self.audio, "references": [self.audio], "name": "kept"}
        known |= {"code": PLUCK, "duration": 0.2, "op": "bypass", "ops": [{"op": "fade_in"}]}
        plain = {"string": "word", "array": []}
        fields = schema.get("properties", {})
        return {name: known.get(name, plain.get(fields[name]["type"], 1)) for name in schema.get("required", ())}

    def odd_values(self, name, schema):
        """Of the right type."""
        kind = schema["type"]
        if kind in ("number", "integer"):
            return NUMBERS
        if kind == "string":
            is_path = any(
                word in name for word in ("path", "file", "folder", "reference", "samples", "model", "plugin")
            )
            return WORDS[:3] if "enum" in schema else WORDS + self.paths * is_path
        if kind == "array":
            items = schema["items"]
            usual = self.filled(items) if items["type"] == "object" else self.audio if "reference" in name else "1"
            return [[], [usual] * 30_000, *([each] for each in self.odd_values(name, items))]
        if kind == "object":
            fields = schema.get("properties") or {key: {"type": "string"} for key in ("op", "plugin", "job")}
            return [
                self.filled(schema) | {key: each}
                for key, field in fields.items()
                for each in self.odd_values(key, field)
            ]
        return [True]

    def send(self, tool, arguments):
        """Notes any fault in the reply, and says whether the call succeeded."""
        started = time.monotonic()
        result = self.server.raw(tool, **arguments)
        text, took_s = result.content[0].text, time.monotonic() - started
        if took_s >= MOST_SECONDS or len(text) > MOST_CHARACTERS or "Internal error" in text or not text.strip():
            shown = {name: repr(value)[:150] for name, value in arguments.items()}
            self.faults.append(f"{tool} {shown}: {took_s:.1f} s, {len(text)} characters: {text[:300]}")
        if text.startswith('{"job_id"'):
            self.server.job_status(job_id=text.split('"')[3], cancel=True)
        return not result.is_error

    def verdict(self):
        faults, self.faults = self.faults, []
        if faults:
            pytest.fail("\n".join(faults))


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    top = tmp_path_factory.mktemp("bad-input")
    (folder := top / "files").mkdir()
    env = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(top / "none"), "SIDECHAIN_JOB_AFTER_S": str(MOST_SECONDS)}
    env |= {"HF_HUB_OFFLINE": "1", "SIDECHAIN_AUDIO_BACKEND": "null", "ALSA_CONFIG_PATH": os.devnull}
    env |= {"JACK_DEFAULT_SERVER": f"none-{os.getpid()}", "JACK_NO_START_SERVER": "1"}
    with Server(top / "home", env=env, command=("-c", CAPPED_SERVER)) as server:
        yield Bench(server, folder)


def some(values, count, seed):
    count *= int(os.environ.get("SIDECHAIN_TEST_EFFORT", "1"))
    return random.Random(seed).sample(values, min(count, len(values)))


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_a_tool_answers_odd_arguments(bench, tool):
    valid = bench.valid(tool)
    assert not bench.send(tool.name, valid | {"x" * 100_000: 1})
    for name in tool.schema.get("required", ()):
        assert not bench.send(tool.name, {key: value for key, value in valid.items() if key != name})
    for name, schema in tool.schema["properties"].items():
        seed = f"{tool.name} {name}"
        assert not bench.send(tool.name, valid | {name: {"wrong": ["type"]}})
        for value in some(ANY_TYPE, 1, seed) + some(bench.odd_values(name, schema), 4, seed):
            if bench.send(tool.name, valid | {name: value}) and tool.effect != "reads":
                bench.restore()
    bench.verdict()


@pytest.mark.parametrize("op", catalog.names())
def test_an_operation_of_the_editor_answers_odd_arguments(bench, op):
    values = [*NUMBERS * 2, *WORDS, *ANY_TYPE, [[0, 1e308]], [[0, 0.1]] * 30_000, [1e308] * 30_000]
    described, usual = catalog.describe(op), {"path": bench.audio, "plugins": []}
    arguments = described["arguments"]
    valid = {each["name"]: usual.get(each["name"], 1) for each in arguments if each["default"] == "required"}
    for name in [each["name"] for each in arguments] + some(described.get("selection", "").split(), 1, op):
        for value in some(values + bench.paths * (name == "path" or name.endswith("_file")), 2, f"{op} {name}"):
            if bench.send("edit", {"ops": [{"op": op, **valid, name: value}]}):
                bench.server.undo()
    bench.verdict()


def test_the_server_is_still_well(bench):
    bench.restore()
    bench.server.reset_init()
    assert bench.server.render_and_measure(note=69, measures=["pitch_hz"])["measurement"]["pitch_hz"] == pytest.approx(
        440, rel=0.01
    )
    (process,) = [each for each in psutil.Process().children() if CAPPED_SERVER in each.cmdline()]
    assert process.memory_info().rss < 1 << 30
