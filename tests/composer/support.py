"""Shared by the composer's tests and its benchmark."""

import subprocess
import textwrap

import numpy as np
import soundfile

from sidechain.composer import engine
from sidechain.composer.arrangement import Arrangement
from sidechain.composer.cache import Cache
from sidechain.composer.job import Piece, run_code
from sidechain.composer.takes import whole_blocks
from sidechain.progress import no_progress

RATE = 48_000
NOTE = "with score.at(0.1): score.add_synth(pluck_tone, freq=440)\n"
UNLIMITED = "master(ceiling_db=None)\n"
# Plain SynthDefs whose output is known exactly.
KNOWN = """
@synthdef()
def click(amp=0.5):
    Out.ar(bus=0, source=[Impulse.ar(frequency=0) * amp] * 2)
    Line.kr(duration=0.01, done_action=2)

@synthdef()
def steady(amp=0.25, out=0):
    Out.ar(bus=out, source=[K2A.ar(source=amp)] * 2)

@synthdef()
def tone(freq=1000, amp=0.25, gate=1, out=0):
    level = EnvGen.ar(envelope=Envelope.asr(0.005, 1, 0.005), gate=gate, done_action=2)
    Out.ar(bus=out, source=[SinOsc.ar(frequency=freq) * amp * level] * 2)
"""
NEEDS_A_MISSING_UGEN = """
@ugen(ar=True)
class Unheard(UGen): pass
@synthdef()
def odd(): Out.ar(source=Unheard.ar())
play(odd)
"""


def rendered(server, code, duration, **options):
    """The reply, and the file's samples as channels by frames."""
    reply = server.sc_render(code=textwrap.dedent(code), duration=duration, **options)
    return reply, samples_of(reply["path"])


def samples_of(path):
    return soundfile.read(path, dtype="float32", always_2d=True)[0].T


def level_db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)) + 1e-30)


def between(samples, start_s, end_s):
    return samples[..., round(start_s * RATE) : round(end_s * RATE)]


def strongest_hz(mono):
    size = 1 << 20
    return np.argmax(np.abs(np.fft.rfft(mono * np.hanning(len(mono)), size))) * RATE / size


class OneProcess:
    """The whole score with its mixer, but no limiter, for one unconfined scsynth with no further work."""

    def __init__(self, code, duration, folder, **options):
        folder.mkdir()
        self.folder, piece = folder, Piece(code, duration, **options)
        self.frames = piece.frames
        with run_code(piece, no_progress) as job:
            arranged = Arrangement(job, Cache(job).locate, 0, whole_blocks(piece.frames))
            arranged.add_mixer(job.plan.parts, fades_out=True)
            (folder / "score.osc").write_bytes(engine.score_file(arranged))
            engine.put_files(arranged, folder)
        files = ("score.osc", "_", "out.wav", piece.sample_rate, "wav", "float")
        self.command = engine.command_line(arranged.generators, "-V", -1, "-i", 0, "-o", 2, "-N", *files)

    def run(self):
        said = subprocess.run(self.command, cwd=self.folder, check=True, capture_output=True, text=True).stdout
        assert not said.strip(), said

    def samples(self):
        self.run()
        return samples_of(self.folder / "out.wav")[:, : self.frames]
