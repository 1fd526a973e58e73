"""Each effect against the fastest of sox, ffmpeg and pedalboard that has it.

Everyone reads the same 16-bit stereo WAV, processes it and throws the result away. The time that sox and ffmpeg take
to start is measured and taken off theirs.
"""

import statistics
import subprocess

import numpy as np
import pedalboard as pb
from pedalboard.io import AudioFile

from benchmarks.timing import Row, side_by_side
from sidechain.audio.buffer import Audio
from sidechain.audio.reader import open_audio, read_audio
from sidechain.audio.writer import Encoding, write_audio
from sidechain.effects import GENERATORS, Signal, apply, build_effect, build_generator, generate
from tests.analysis.sounds import TUNES
from tests.effects.tools import in_noise, reading

RATE, SECONDS = 44_100, 60
BY_A_LIBRARY = ("change_speed",)
BANDS = [{"frequency_hz": hz, "gain_db": 3, "q": 1} for hz in (100, 1000, 5000)]
POINTS = [{"frequency_hz": 100, "gain_db": 3}, {"frequency_hz": 1000, "gain_db": 0}]
EQ_FFMPEG = ",".join(f"equalizer=f={each['frequency_hz']}:g=3" for each in BANDS)
EQ_SOX = " ".join(f"equalizer {each['frequency_hz']} 1q 3" for each in BANDS)
DUCK = "asplit[a][b];[a][b]sidechaincompress"

# The effect, its arguments, its input, and the same work for sox, ffmpeg and pedalboard.
CASES = [
    ("amplify", {"gain_db": -3}, "music", "vol -3dB", "volume=-3dB", lambda: [pb.Gain(-3)]),
    ("normalize", {}, "music", "norm -1", None, None),
    ("loudness_normalize", {}, "brief", None, "loudnorm", None),
    ("invert", {}, "music", "vol -1", "volume=-1", lambda: [pb.Invert()]),
    ("fix_channels", {"use": "swapped"}, "music", "swap", "pan=stereo|c0=c1|c1=c0", None),
    ("reverse", {}, "music", "reverse", "areverse", None),
    ("fade_in", {}, "music", f"fade t {SECONDS}", f"afade=d={SECONDS}", None),
    ("fade_out", {}, "music", f"fade t 0 0 {SECONDS - 1}", f"afade=out:d={SECONDS}", None),
    ("adjustable_fade", {}, "music", f"fade h 0 0 {SECONDS - 1}", f"afade=out:d={SECONDS}:curve=hsin", None),
    ("high_pass", {"frequency_hz": 80}, "music", "highpass 80", "highpass=80", lambda: [pb.HighpassFilter(80)]),
    ("low_pass", {"frequency_hz": 8000}, "music", "lowpass 8000", "lowpass=8000", lambda: [pb.LowpassFilter(8000)]),
    ("notch_filter", {}, "music", "bandreject 60 10q", "bandreject=60", None),
    (
        *("bass_and_treble", {"bass_db": -3, "treble_db": -2}, "music", "bass -3 treble -2", "bass=g=-3,treble=g=-2"),
        lambda: [pb.LowShelfFilter(250, -3), pb.HighShelfFilter(3500, -2)],
    ),
    (
        "parametric_eq",
        {"bands": BANDS},
        "music",
        EQ_SOX,
        EQ_FFMPEG,
        lambda: [pb.PeakFilter(hz, 3) for hz in (100, 1e3, 5e3)],
    ),
    (
        "curve_eq",
        {"points": POINTS},
        "music",
        None,
        "firequalizer=delay=0.085:gain_entry='entry(100,3);entry(1000,0)'",
        None,
    ),
    ("compressor", {}, "music", "compand 0.01,0.15 6:-18,-18,0,-12", "acompressor", lambda: [pb.Compressor(-18, 3)]),
    ("limiter", {"gain_db": 6}, "music", None, "alimiter=level_in=2:limit=0.89", lambda: [pb.Limiter(-6)]),
    ("gate", {}, "speech", "compand 0.005,0.15 -41,-81,-40,-40", "agate", lambda: [pb.NoiseGate(-40)]),
    ("de_esser", {"threshold_db": -40}, "speech", None, "deesser=i=0.5", None),
    ("leveller", {}, "speech", None, "dynaudnorm", None),
    ("duck", {"threshold_db": -30}, "music", None, DUCK, None),
    ("noise_reduction", {}, "speech", "noisered {folder}/noise.prof 0.2", "afftdn", None),
    ("click_removal", {}, "brief", None, "adeclick", None),
    ("clip_fix", {}, "clipped", None, "adeclip", None),
    ("reverb", {}, "music", "reverb", None, lambda: [pb.Reverb()]),
    ("echo", {}, "music", "echo 1 0.7 300 0.4", "aecho=1:0.7:300:0.4", lambda: [pb.Delay(0.3, 0.4)]),
    ("distortion", {}, "music", "overdrive 12", "asoftclip", lambda: [pb.Distortion(12)]),
    ("bitcrush", {}, "music", None, "acrusher", lambda: [pb.Bitcrush(8)]),
    (
        "chorus",
        {"voices": 1},
        "music",
        "chorus 0.7 0.9 25 0.4 0.8 2 -s",
        "chorus=0.7:0.9:25:0.4:0.8:2",
        lambda: [pb.Chorus()],
    ),
    ("phaser", {}, "music", "phaser", "aphaser", lambda: [pb.Phaser()]),
    ("tremolo", {}, "music", "tremolo 5 50", "tremolo", None),
    ("vibrato", {}, "music", None, "vibrato", None),
    ("change_speed", {"speed": 1.1}, "music", "speed 1.1", f"asetrate={RATE * 1.1:.0f},aresample={RATE}", None),
    ("change_tempo", {"speed": 1.25}, "music", "tempo -q 1.25", "atempo=1.25", None),
    ("change_tempo", {"speed": 1.25}, "speech", "tempo -q -s 1.25", "atempo=1.25", None),
    ("change_tempo", {"speed": 1.25, "material": "voice"}, "music", "tempo -q 1.25", "atempo=1.25", None),
    ("change_pitch", {"semitones": 3}, "music", "pitch -q 300", "rubberband=pitch=1.19", None),
    ("sliding_stretch", {"end_semitones": 3}, "brief", "bend 0,300,5", None, None),
    ("tone", {}, None, "sine 440", f"sine=440:r={RATE}:samples_per_frame=32768", None),
    ("chirp", {}, None, "sine 440/1320", None, None),
    ("noise", {"color": "pink"}, None, "pinknoise", f"anoisesrc=c=pink:r={RATE}:n=32768", None),
]


def _inputs(folder):
    music, voice = read_audio(TUNES[1], RATE, end_s=SECONDS).samples, in_noise(reading(RATE), 20, 0.5, RATE)
    speech = np.resize(voice, (2, SECONDS * RATE))
    loud = music[:, 20 * RATE : 22 * RATE] / np.abs(music[:, 20 * RATE : 22 * RATE]).max()
    sounds = {"music": music, "speech": speech, "brief": music[:, : 6 * RATE], "clipped": (1.6 * loud).clip(-1, 1)}
    for name, samples in (sounds | {"instant": music[:, :100]}).items():
        audio = Audio(np.ascontiguousarray(samples.clip(-1, 1), np.float32), RATE)
        write_audio(folder / f"{name}.wav", audio, encoding=Encoding(16, dither=False))
    _command("sox", folder / "speech.wav", "-n", "trim", "0", "0.2", "noiseprof", folder / "noise.prof")


def _command(*words):
    subprocess.run(list(map(str, words)), check=True, capture_output=True, stdin=subprocess.DEVNULL)


def _file(path):
    def read(start, end):
        with open_audio(path, start_s=start / RATE, end_s=end / RATE) as source:
            yield from source.blocks()

    with open_audio(path) as source:
        return Signal(RATE, source.channels, source.frames, read)


def _ours(name, arguments, path):
    if name in GENERATORS:
        output = generate(build_generator(name, arguments), 5 * SECONDS * RATE, RATE)
    else:
        effect, source = build_effect(name, arguments), _file(path)
        second = {"control": source, "noise": source.part(0, RATE // 5)}.get(effect.second)
        output = apply(effect, source, second=second).output
    for _ in output.blocks():
        pass


def _sox(path, words):
    if path is None:
        return _command("sox", "-r", RATE, "-n", "-n", "synth", 5 * SECONDS, *words.split())
    return _command("sox", "-V1", path, "-n", *words.format(folder=path.parent).split())


def _ffmpeg(path, graph):
    source = ("-f", "lavfi", "-i", f"{graph}:d={5 * SECONDS}") if path is None else ("-i", path, "-af", graph)
    _command("ffmpeg", "-v", "error", *source, "-f", "null", "-")


def _pedalboard(path, plugins):
    board = pb.Pedalboard(plugins())
    with AudioFile(str(path)) as file:
        while file.tell() < file.frames:
            board(file.read(32_768), RATE, reset=False)


def run(folder):
    _inputs(folder)
    instant, ratios = folder / "instant.wav", []
    starts = [*side_by_side(lambda: _sox(instant, "vol 1"), lambda: _ffmpeg(instant, "anull"), repeats=9), 0]
    for name, arguments, sound, *ways in CASES:
        path = sound and folder / f"{sound}.wav"
        peers = [each for each in zip((_sox, _ffmpeg, _pedalboard), ways, starts, strict=True) if each[1]]
        works = [lambda peer=peer, way=way, path=path: peer(path, way) for peer, way, _ in peers]
        ours, *theirs = side_by_side(lambda case=(name, arguments, path): _ours(*case), *works, repeats=3)
        best, peer = min(
            (took - start, peer.__name__[1:]) for took, (peer, _, start) in zip(theirs, peers, strict=True)
        )
        ratios += [best / ours] * (name not in BY_A_LIBRARY)
        yield Row(f"{name} ({sound or 'generated'}{', spliced' * ('material' in arguments)})", ours, peer, best, 1)
    yield Row("Effects written here, geometric mean", 1, "the fastest peers", statistics.geometric_mean(ratios), 2, "x")
