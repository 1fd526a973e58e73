"""Loading, setting, rendering and tuning: ours through MCP with the server running, the peers in process."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import dawdreamer
import librosa
import numpy as np
import pedalboard
import psutil
import pyloudnorm
import soundfile
from pedalboard.io import AudioFile
from scipy import optimize, signal

from benchmarks.timing import Row, seconds, side_by_side
from tests.support.client import Server
from tests.support.plugins import MISBEHAVING, RATE, misbehaving, noise, plugin_server

EQ = "/usr/lib/vst3/ZamEQ2.vst3"
BASIC = ["peak_db", "rms_db", "crest_db", "centroid_hz", "low_db", "mid_db", "high_db"]
DRY = noise(1, 2 * RATE) / 2
PEER_LOAD_LIMIT_S = 20

BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare")
@server.tool(structured_output=False)
def empty() -> str:
    return "{}"
server.run()
"""
PEER_LOAD = """
import sys, time, pedalboard
start = time.perf_counter()
pedalboard.load_plugin(sys.argv[1], plugin_name=sys.argv[2] or None)
print("took", time.perf_counter() - start)
"""


def run(folder):
    with plugin_server(folder / "home") as server:
        server.tools()
        time.sleep(3)
        yield from loading(server)
        server.load_plugin(plugin=EQ)
        yield from round_trips(server, folder)
        yield from rendering(server)
        yield from tuning(server)
        yield from long_file(server, folder)
    yield starting(folder)


def peer_load_s(path, name=""):
    """In a process of its own, so that it is a first load too, and can be given up on."""
    try:
        command = [sys.executable, "-c", PEER_LOAD, path, name]
        printed = subprocess.run(command, capture_output=True, text=True, timeout=PEER_LOAD_LIMIT_S, check=False).stdout
    except subprocess.TimeoutExpired:
        return PEER_LOAD_LIMIT_S
    return float(printed.partition("took ")[2].split()[0])


def loading(server):
    def ours(plugin):
        took = seconds(lambda: (server.load_plugin(plugin=plugin), server.list_params()))
        server.unload_plugin()
        return took

    pairs = [(ours(path), peer_load_s(path)) for path in sorted(Path("/usr/lib/vst3").glob("Za*.vst3"))]
    medians = [statistics.median(each) for each in zip(*pairs, strict=True)]
    yield Row("First load and list, median Zam VST3", medians[0], "pedalboard", medians[1], 2)
    many = ours(misbehaving("Many")), peer_load_s(MISBEHAVING, "Many")
    yield Row("First load and list, 800 parameters", many[0], "pedalboard", many[1], 20)


def round_trips(server, folder):
    values = iter(np.random.default_rng(0).uniform(50, 10_000, 10_000).tolist())
    with Server(folder, command=("-c", BARE_SERVER)) as bare:
        empty, read, write = side_by_side(
            bare.empty,
            lambda: server.get_param(id="Frequency 1"),
            lambda: server.set_param(id="Frequency 1", real=next(values)),
            repeats=2000,
        )
    yield Row("get_param", read, "an empty tool", empty, 0.5)
    yield Row("set_param, journalled", write, "an empty tool", empty, 0.5)


def starting(folder):
    def start_s(**how):
        start = time.perf_counter()
        with Server(folder / "fresh", **how) as server:
            server.tools()
            return time.perf_counter() - start

    pairs = [(start_s(), start_s(command=("-c", BARE_SERVER))) for _ in range(7)]
    ours, bare = (statistics.median(each) for each in zip(*pairs, strict=True))
    return Row("Server start to tool list", ours, "a bare SDK server", bare, 1 / 1.5)


def peer_eq():
    eq = pedalboard.load_plugin(EQ)
    return eq, next(each for each in eq._parameters if each.name == "Boost/Cut H")


def peer_centroid(magnitudes):
    return float(librosa.feature.spectral_centroid(S=magnitudes, sr=RATE).mean())


def peer_basic(wet):
    magnitudes = np.abs(librosa.stft(wet))
    bands = np.add.reduceat(
        (magnitudes**2).mean(axis=1), np.searchsorted(librosa.fft_frequencies(sr=RATE), [0, 200, 2000])
    )
    return np.abs(wet).max(), np.sqrt(np.mean(wet**2)), peer_centroid(magnitudes), bands


def rendering(server):
    eq, shelf = peer_eq()
    shelf.raw_value = 0.8
    server.set_param(id="Boost/Cut H", normalized=0.8)
    meter = pyloudnorm.Meter(RATE)

    def peer_full():
        wet = eq(DRY, RATE)[0]
        return peer_basic(wet), meter.integrated_loudness(wet), np.abs(signal.resample_poly(wet, 4, 1)).max()

    ours, theirs = side_by_side(
        lambda: server.render_and_measure(measures=BASIC), lambda: peer_basic(eq(DRY, RATE)[0]), repeats=200
    )
    yield Row("Render 2 s through ZamEQ2: levels, centroid, bands", ours, "pedalboard, librosa", theirs, 2)
    ours, theirs = side_by_side(server.render_and_measure, peer_full, repeats=200)
    yield Row("The same with LUFS and true peak", ours, "those, pyloudnorm, SciPy", theirs, 2)


def tuning(server):
    eq, shelf = peer_eq()
    renders, our_s, their_s = [], [], []

    def peer_centroid_at(position):
        shelf.raw_value = position
        return peer_centroid(np.abs(librosa.stft(eq(DRY, RATE)[0])))

    def peer_tune(target):
        def error(position):
            off = peer_centroid_at(position) / target - 1
            return off if abs(off) > 0.01 else 0  # brentq stops at a zero

        optimize.brentq(error, 0, 1)

    for position in np.random.default_rng(0).uniform(0.3, 0.85, 40):
        server.set_param(id="Boost/Cut H", normalized=position)
        our_target, their_target = server.render_and_measure()["measurement"]["centroid_hz"], peer_centroid_at(position)
        server.set_param(id="Boost/Cut H", real=0)
        start = time.perf_counter()
        tuned = server.tune_param(id="Boost/Cut H", measure="centroid_hz", target=our_target)
        our_s.append(time.perf_counter() - start)
        their_s.append(seconds(lambda: peer_tune(their_target)))  # noqa: B023
        assert tuned["reached"]
        renders.append(tuned["renders"])
    yield Row(
        "Tune a shelf to a centroid within 1%",
        statistics.median(our_s),
        "pedalboard, librosa, brentq",
        statistics.median(their_s),
        2,
    )
    yield Row("Its renders, the first included", statistics.median(renders), "limit", 6, 1, "renders")


def long_file(server, folder):
    source, result = folder / "long.wav", folder / "result.wav"
    with soundfile.SoundFile(source, "w", RATE, 1, "PCM_24") as file:
        for minute in range(10):
            file.write(noise(1, 60 * RATE, minute).T / 2)
    eq, shelf = peer_eq()
    shelf.raw_value = 0.8
    engine = dawdreamer.RenderEngine(RATE, 8192)
    their_eq = engine.make_plugin_processor("eq", EQ)
    their_eq.set_parameter(shelf.index, 0.8)
    server.set_param(id="Boost/Cut H", normalized=0.8)

    def with_pedalboard():
        with AudioFile(str(source)) as dry, AudioFile(str(folder / "p.wav"), "w", RATE, 1, bit_depth=32) as wet:
            while dry.tell() < dry.frames:
                wet.write(eq(dry.read(1 << 17), RATE, reset=False))

    def with_dawdreamer():
        dry = soundfile.read(source, dtype="float32", always_2d=True)[0].T
        engine.load_graph([(engine.make_playback_processor("dry", dry), []), (their_eq, ["dry"])])
        engine.render(600)
        soundfile.write(folder / "d.wav", engine.get_audio().T, RATE, "FLOAT")

    def ours(**more):
        server.render_and_measure(input_file=source, output_file=result, overwrite=True, **more)

    def peak_mb():
        status = Path(f"/proc/{psutil.Process(server.edit_chain()['pid']).pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    ours(duration_ms=60_000)
    short_mb = peak_mb()
    our_s, *their_s = side_by_side(ours, with_pedalboard, with_dawdreamer, repeats=5)
    yield Row(
        "10 minutes through ZamEQ2, file to file",
        our_s,
        ("pedalboard", "DawDreamer")[int(np.argmin(their_s))],
        min(their_s),
        1,
    )
    yield Row("Its host's peak memory", peak_mb(), "after 1 minute", short_mb, 0.9, "MB")
