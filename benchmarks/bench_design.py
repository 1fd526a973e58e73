"""tune_params, matching and rank_params, and many controllers on a host that keeps being killed."""

import os
import statistics
import time
from pathlib import Path

import librosa
import numpy as np
from scipy.optimize import differential_evolution

from benchmarks.timing import Row, seconds
from tests.support.plugins import RATE, misbehaving, plugin_server, read_wav
from tests.support.soak import soak

SYNTH_KNOBS = ["VCF Freq", "VCF Reso", "VCF Env", "ENV Att", "ENV Dec", "ENV Sus"]
PEER_PATIENCE = 6  # times our time; by then the ratio is known to be past its target


def run(folder):
    with plugin_server(folder / "home") as server:
        yield two_targets(server)
        yield from matching(server, folder)
        yield ranking(server)
        yield two_cores(server)
    outcome = soak(folder / "soak", controllers=8, calls=10_000, kills=20)
    faults = outcome.lost_writes + outcome.violated_leases + outcome.processes_left
    work = f"Calls by 8 controllers while their host is killed {outcome.kills} times"
    yield Row(
        work, outcome.calls, "less lost writes, broken leases and stray processes", outcome.calls - faults, 1, "calls"
    )


def set_positions(server, ids, positions):
    server.set_params(params=[{"id": each, "normalized": float(x)} for each, x in zip(ids, positions, strict=True)])


def two_targets(server):
    """Cutoff and resonance both move brightness and loudness. The targets are those of a random setting."""
    server.load_plugin(plugin="Calf Filter")
    renders = []
    for positions in np.random.default_rng(1).uniform([0.35, 0.05], [0.9, 0.6], (15, 2)):
        set_positions(server, ["freq", "res"], positions)
        wanted = server.render_and_measure()["measurement"]
        server.reset_init()
        objectives = [{"measure": key, "target": wanted[key]} for key in ("centroid_hz", "lufs")]
        tuned = server.tune_params(ids=["freq", "res"], objectives=objectives)
        renders.append(tuned["renders"] if tuned["reached"] else np.inf)
    return Row(
        "Two coupled targets on Calf Filter, within 1% and 0.1 LU",
        statistics.median(renders),
        "limit",
        30,
        1,
        "renders",
    )


def matching(server, folder):
    """Both sides render with our host, and are judged by librosa's distance, which ours does not see."""
    server.load_plugin(plugin="MDA JX10")

    def spectrogram(name="candidate.wav"):
        server.render_and_measure(output_file=folder / name, overwrite=True, max_tail_ms=0, measures=["silent"])
        return librosa.power_to_db(
            librosa.feature.melspectrogram(y=read_wav(folder / name).mean(axis=0), sr=RATE, n_mels=64)
        )

    removed, our_s, their_s = [], [], []
    for seed in range(100, 110):
        set_positions(server, SYNTH_KNOBS, np.random.default_rng(seed).uniform(0.05, 0.95, 6))
        hidden = spectrogram("hidden.wav")

        def distance(positions=None, hidden=hidden):
            if positions is not None:
                set_positions(server, SYNTH_KNOBS, positions)
            return float(np.sqrt(np.mean((spectrogram() - hidden) ** 2)))

        server.reset_init()
        start = distance()
        our_s.append(seconds(lambda: server.tune_params(ids=SYNTH_KNOBS, match_file=folder / "hidden.wav", note=60)))
        ours = distance()
        removed.append(1 - ours / start)
        their_s.append(peer_match_s(distance, ours, seed, PEER_PATIENCE * our_s[-1]))
    yield Row(
        "Match a hidden 6-parameter JX10 patch: seeds tried",
        10,
        "seeds with 90% removed",
        sum(each >= 0.9 for each in removed),
        0.9,
        "seeds",
    )
    peer = f"differential_evolution, given up at {PEER_PATIENCE}x"
    yield Row("Its time, in all", sum(our_s), peer, sum(their_s), 2)


def peer_match_s(distance, goal, seed, limit_s):
    class StopError(Exception):
        pass

    start = time.perf_counter()

    def cost(positions):
        found = distance(positions)
        if found <= goal or time.perf_counter() - start > limit_s:
            raise StopError
        return found

    try:
        differential_evolution(cost, [(0, 1)] * 6, rng=seed)
    except StopError:
        return time.perf_counter() - start
    return limit_s


def on_cores(pid, cores):
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)


def ranking(server):
    server.load_plugin(plugin="LSP Parametric Equalizer x32 LeftRight")
    count, cores = server.list_params()["total"], len(os.sched_getaffinity(0))
    # The cost of a render alone: a tune toward a target makes them one after another, with no protocol between.
    one_s = []
    for target in np.linspace(-40, -25, 30):
        start = time.perf_counter()
        renders = server.tune_param(id="g_in", measure="rms_db", target=target, restore=True)["renders"]
        one_s.append((time.perf_counter() - start) / renders)
    start = time.perf_counter()
    renders = server.rank_params(measure="centroid_hz")["renders"]
    took = time.perf_counter() - start
    return Row(
        f"Rank LSP's {count} parameters",
        took,
        f"{renders} renders / {cores} cores",
        renders * statistics.median(one_s) / cores,
        1 / 1.5,
    )


def two_cores(server):
    pid, cores = server.load_plugin(plugin=misbehaving("Heavy"))["pid"], sorted(os.sched_getaffinity(0))

    def tune_s(count):
        on_cores(pid, cores[:count])
        objectives = [{"measure": "crest_db", "goal": "maximize"}, {"measure": "centroid_hz", "target": 4000}]
        return seconds(
            lambda: server.tune_params(
                ids=["Gain", "Cutoff", "Drive"], objectives=objectives, restore=True, duration_ms=500
            )
        )

    tune_s(2)
    return Row("tune_params on a heavy plugin, two cores", tune_s(2), "one core", tune_s(1), 1.7)
