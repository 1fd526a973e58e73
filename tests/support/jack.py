"""A JACK server on the dummy driver, and recordings of what plays into it.

`with Jack() as jack:` starts one. Give `jack.env` to whatever should play into it.
"""

import os
import secrets
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import soundfile

from sidechain.audio.buffer import Audio


class Jack:
    def __init__(self, sample_rate=48_000, period=2048, synchronous=True):
        # JACK registers 8 names at most, and frees a name only when its server ends cleanly.
        self.name = f"sidechain-{secrets.token_hex(4)}"
        self.sample_rate = sample_rate
        self.env = {"JACK_DEFAULT_SERVER": self.name, "JACK_NO_START_SERVER": "1", "JACK_NO_AUDIO_RESERVATION": "1"}
        # Synchronous, with a long timeout: on a busy machine a late client delays the cycle instead of losing it.
        server = ["jackd", "--name", self.name, "--no-realtime", *["--sync", "--timeout", "2000"] * synchronous]
        driver = ["-d", "dummy", "--rate", str(sample_rate), "--period", str(period)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen([*server, *driver], env=os.environ | self.env, **quiet)
        deadline = time.monotonic() + 30
        while not self.ports():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise RuntimeError("jackd did not start")
            time.sleep(0.05)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._process.terminate()
        try:
            self._process.wait(20)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def ports(self):
        return self._run("jack_lsp").splitlines()

    def playing_ports(self):
        """The outputs connected to the left and right loudspeakers, in that order."""
        listed = [self._run("jack_lsp", "-c", f"system:playback_{number}") for number in (1, 2)]
        return [line.strip() for text in listed for line in text.splitlines() if line.startswith(" ")]

    def record(self, seconds, ports=None):
        """`seconds` (a whole number) of `ports`, by default those that play. Samples past full scale clip."""
        ports = ports or self.playing_ports()
        assert ports, "nothing is connected to the loudspeakers"
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "recording.wav")
            self._run("jack_rec", "-f", file, "-d", str(seconds), "-b", "32", "-B", "1048576", *ports)
            samples, rate = soundfile.read(file, dtype="float32", always_2d=True)
        return Audio(samples.T.copy(), rate)

    def _run(self, *command):
        return subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True, timeout=90).stdout


@pytest.fixture(scope="module")
def jack():
    """Import this into a test module to use it."""
    with Jack() as running:
        yield running
