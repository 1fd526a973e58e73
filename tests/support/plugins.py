"""The test plugins (tests/plugin/README.md has their known answers), and helpers for tests that load plugins."""

import os
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile

from tests.support.client import Server

BUILD = Path(os.environ.get("SIDECHAIN_TEST_BUILD", Path(__file__).parents[2] / "build"))
MISBEHAVING = BUILD / "test-plugins" / "Misbehaving.vst3"
BAD = BUILD / "bad-plugins"
RATE = 48_000


def plugin_server(home, *flags, **env):
    """A server that may load the misbehaving plugins."""
    return Server(home, *flags, env={"SIDECHAIN_PLUGIN_PATH": str(MISBEHAVING.parent), **env})


def misbehaving(name):
    return f"{MISBEHAVING}#{name}"


def is_gone(pid, within_s=5):
    deadline = time.monotonic() + within_s
    while time.monotonic() < deadline:
        try:
            process = psutil.Process(pid)
            # A zombie holds its files and locks until its last thread has ended.
            if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


def processes_of(home):
    """Every live process that was started with this SIDECHAIN_HOME, but for the tests' own."""
    found = []
    for process in psutil.process_iter(["environ", "status"]):
        alive = process.info["status"] != psutil.STATUS_ZOMBIE
        if alive and process.pid != os.getpid() and (process.info["environ"] or {}).get("SIDECHAIN_HOME") == str(home):
            found.append(process)
    return found


def noise(channels=2, frames=RATE, seed=1):
    return np.random.default_rng(seed).uniform(-0.2, 0.2, (channels, frames)).astype(np.float32)


def write_wav(path, samples, rate=RATE):
    soundfile.write(path, samples.T, rate, subtype="FLOAT")
    return path


def read_wav(path):
    return soundfile.read(path, dtype="float32", always_2d=True)[0].T


def db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)))


def frequency_of(wave, rate=RATE):
    """The strongest partial, to a hundredth of a hertz or so."""
    size = 1 << 21
    return np.argmax(np.abs(np.fft.rfft(wave * np.hanning(len(wave)), size))) * rate / size
