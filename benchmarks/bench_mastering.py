"""The podcast pipeline through MCP, verification included, against ffmpeg's usual chain."""

import subprocess
import threading
import time

import numpy as np
import psutil

from benchmarks.timing import Row, seconds, side_by_side
from sidechain.audio.writer import Encoding, open_writer
from tests.effects.tools import in_noise, reading
from tests.support.client import Server

RATE = 44_100
CHAIN = "highpass=80,afftdn,acompressor"


def _episode(path, minutes):
    voice = in_noise(reading(RATE), 15, 0.5, RATE).astype(np.float32)[None]
    with open_writer(path, RATE, 1, overwrite=False, encoding=Encoding(16)) as writer:
        while (left := minutes * 60 * RATE - writer.frames) > 0:
            writer.write(voice[:, :left])
    return path


def _master(server, path):
    reply = server.master_audio(pipeline="podcast", path=path, output_file=path.with_name("ours.wav"), overwrite=True)
    assert reply["met"], reply


def _ffmpeg(path, ending):
    output = ["-af", f"{CHAIN},{ending}", "-ar", str(RATE), str(path.with_name("theirs.wav"))]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", str(path), *output], check=True)


def _seconds_and_megabytes(work):
    sizes, done = [], threading.Event()

    def watch():
        while not done.is_set():
            sizes.append(max(each.memory_info().rss for each in psutil.Process().children()))
            time.sleep(0.05)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return seconds(work), max(sizes) / 1e6
    finally:
        done.set()
        watcher.join()


def run(folder):
    short = _episode(folder / "short.wav", 10)
    with Server(folder / "home") as server:
        ours, with_loudnorm, with_gain = side_by_side(
            lambda: _master(server, short),
            lambda: _ffmpeg(short, "loudnorm=I=-16:TP=-1"),
            lambda: _ffmpeg(short, "volume=8dB,alimiter=limit=0.89"),
            repeats=3,
        )
    yield Row("Master a 10-minute podcast, checked", ours, "ffmpeg's chain with loudnorm", with_loudnorm, 5)
    yield Row("The same", ours, "ffmpeg's chain with a fixed gain", with_gain, 1)
    long = _episode(folder / "long.wav", 100)
    with Server(folder / "home") as server:
        took, megabytes = _seconds_and_megabytes(lambda: _master(server, long))
    yield Row("Master 100 minutes", took, "10 times the 10 minutes, and a fifth more", 12 * ours, 1)
    yield Row("Its peak memory", megabytes, "limit", 300, 1, "MB")
