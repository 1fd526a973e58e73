"""Reads a host folder's path from stdin and becomes its host; with --fork, forks one for each line."""

import gc
import os
import signal
import sys
from pathlib import Path

from sidechain.analysis.analyzer import measure
from sidechain.audio.buffer import Audio
from sidechain.audio.signals import signal_blocks
from sidechain.plugins.host.copies import DEFAULT_SAMPLE_RATE as RATE
from sidechain.plugins.host.script import DEFAULT_RMS_DB
from sidechain.plugins.host.service import serve
from sidechain.plugins.link.wire import HostFolder


def _load_meters() -> None:
    """Once for all hosts, in place of in each one's first render."""
    for channels in (1, 2):
        (noise,) = signal_blocks("noise", RATE // 2, RATE, channels, rms_db=DEFAULT_RMS_DB, frequency_hz=0)
        measure(Audio(noise, RATE))


def _folder_for_this_process() -> str:
    if sys.platform == "linux" and "--fork" in sys.argv:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no zombies
        _load_meters()
        gc.freeze()  # or a child's first collection would copy every page
        for line in sys.stdin.buffer:
            if os.fork() == 0:
                os.setsid()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return os.fsdecode(line[:-1])
        os._exit(0)
    return os.fsdecode(sys.stdin.buffer.readline()[:-1])


def _settle_into(folder: HostFolder) -> None:
    with Path(os.devnull).open("rb") as nothing, folder.log_file.open("ab") as log:
        os.dup2(nothing.fileno(), 0)
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    # What JUCE and plugins leave behind then goes with the folder.
    os.environ["TMPDIR"] = os.environ["TMP"] = folder.path  # Windows reads the second
    os.chdir(folder.path)


folder = HostFolder(_folder_for_this_process())
_settle_into(folder)
serve(folder)
