"""sc_render beside one scsynth process on the same score, which neither runs the code, nor limits, nor analyses."""

import itertools

from benchmarks.timing import Row, side_by_side
from tests.composer.support import NOTE, OneProcess
from tests.support.client import Server

DENSE = """
tempo(124)
drums = part("drums", reverb=0.08)
drums.sequence(kick_drum, "x...")
drums.sequence(clap, "....x...", amp=DRUMS)
drums.sequence(closed_hat, "xo.x", swing=0.1, jitter_ms=2, pan=0.2)
drums.sequence(open_hat, "..x.", decay=0.3)
bass, pads = part("bass", gain_db=-2), part("pads", gain_db=-12, reverb=0.4)
strings, voices = part("strings", gain_db=-11, reverb=0.5), part("voices", gain_db=-12, reverb=0.6)
keys, arp = part("keys", gain_db=-9, reverb=0.3), part("arp", gain_db=-7, echo=0.3)
for bar in range(31):
    name = ["Am9", "Fmaj7", "Cadd9", "G6"][bar % 4]
    start_s, end_s = bars(bar), bars(bar + 1)
    bass.sequence(acid_bass, "x.xx.xXx", [chord(name, 1)[0]], start_s, end_s, cutoff=BASS)
    pads.play(ambient_pad, chord(name, 3), start_s, bars(1))
    strings.play(string_ensemble, chord(name, 4), start_s, bars(1))
    voices.play(choir, chord(name, 3), start_s, bars(1), vowel=ramp(0, 3))
    keys.sequence(piano, "x_.x_.x_", [chord(name, 4)], start_s, end_s)
    arp.sequence(pluck_tone, "x", chord(name, 5), start_s, end_s, decay=0.4)
pump(kick_drum, depth_db=4)
"""
PEER = "one scsynth process"


def dense(drums=0, bass=0):
    return DENSE.replace("DRUMS", str(0.25 + drums / 1000)).replace("BASS", str(400 + bass))


def run(folder):
    whole, empty = OneProcess(dense(), 60, folder / "dense"), OneProcess("pass", 0.001, folder / "empty")
    fresh = itertools.count(1)
    with Server(folder / "home") as server:

        def render(code, duration=60, seed=0):
            server.sc_render(code=code, duration=duration, seed=seed, output_file=folder / "out.wav", overwrite=True)

        render(dense())
        first, drums, bass, theirs = side_by_side(
            lambda: render(dense(), seed=next(fresh)),
            lambda: render(dense(drums=next(fresh))),
            lambda: render(dense(bass=next(fresh))),
            whole.run,
            repeats=3,
        )
        yield Row("First render of a dense 60 s piece, analysed, MCP", first, PEER, theirs, 1.6)
        yield Row("After changing its drums, which feed the reverb", drums, PEER, theirs, 6)
        yield Row("After changing its bass", bass, PEER, theirs, 6)

        note, start = side_by_side(lambda: render(NOTE, 2, next(fresh)), empty.run, repeats=15)
        yield Row("One note in 2 s, not cached, MCP", note, "3 x scsynth's start-up", 3 * start, 1)
