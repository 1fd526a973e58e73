import json
import subprocess
import sys

import numpy as np
import pytest

from tests.support.plugins import db, misbehaving, noise, read_wav, write_wav


@pytest.fixture
def sidechain(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "sidechain", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_the_demo_leaves_a_brighter_render(sidechain, tmp_path):
    assert "centroid_hz" in sidechain("demo", "--output-dir", "out").stdout
    before, after = (read_wav(tmp_path / "out" / name) for name in ("before.wav", "after.wav"))
    assert db(np.diff(after)) - db(after) > db(np.diff(before)) - db(before) + 2
    again = sidechain("demo", "--output-dir", "out")
    assert (again.returncode, "exists" in again.stderr, "Traceback" in again.stderr) == (1, True, False)


def test_the_selftest(sidechain):
    done = sidechain("--selftest")
    assert (done.returncode, "passed" in done.stdout) == (0, True)


def test_plugins_and_params(sidechain):
    assert json.loads(sidechain("plugins", "sidechain synth", "--json").stdout)["plugins"][0]["kind"] == "instrument"
    assert "2.500 kHz" in sidechain("params", "Sidechain Synth", "cutoff", "--set", "Cutoff=2.5 kHz").stdout


def test_render_with_relative_paths_and_a_chain(sidechain, tmp_path):
    write_wav(tmp_path / "in.wav", noise())
    chain = [misbehaving("Gain"), "--then", misbehaving("Latency"), "--set", "Gain=-20 dB"]
    done = sidechain("render", *chain, "--input-file", "in.wav", "--output-file", "out.wav", "--json")
    assert json.loads(done.stdout)["latency_ms"] > 0
    np.testing.assert_allclose(read_wav(tmp_path / "out.wav"), noise() / 10, atol=1e-6)


def test_tune_and_keep_the_result(sidechain):
    done = sidechain(
        "tune", "Sidechain Synth", "Cutoff", "centroid_hz", "--target", 900, "--note", "C3", "--save", "a.vstpreset"
    )
    assert done.returncode == 0, done.stderr
    rendered = sidechain("render", "Sidechain Synth", "--state", "a.vstpreset", "--note", 48, "--json")
    assert json.loads(rendered.stdout)["measurement"]["centroid_hz"] == pytest.approx(900, rel=0.01)


def test_an_error_is_one_line(sidechain):
    done = sidechain("render", "Sidechain Synth", "--set", "Cutoff=3 dB")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
