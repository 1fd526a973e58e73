"""The editor through MCP: cuts in long projects, and mixing beside sox and ffmpeg."""

import itertools
import subprocess

import psutil

from benchmarks.timing import Row, peak_megabytes, seconds, side_by_side
from tests.analysis.sounds import TUNES
from tests.support.client import Server

TRACKS, GAIN_DB = 8, -18


def quietly(*command):
    subprocess.run(command, check=True, capture_output=True)


def music(path, number, minutes, rate=48_000, channels=2):
    source = ["-stream_loop", "-1", "-ss", str(number), "-i", TUNES[number % len(TUNES)], "-t", str(60 * minutes)]
    quietly("ffmpeg", *source, "-ar", str(rate), "-ac", str(channels), path)
    return path


def cuts(folder):
    """Both projects have a label every ten seconds."""
    with Server(folder / "short") as short, Server(folder / "long") as long:
        minute = music(folder / "minute.wav", 0, 1, 16_000, 1)
        quietly("sox", minute, folder / "hours.wav", "repeat", "179")
        for server, file in ((short, minute), (long, folder / "hours.wav")):
            server.import_audio(path=file)
            server.edit(ops=[{"op": "label_intervals", "interval_s": 10}])
        places = itertools.cycle([7, 3, 11])

        def cut(server):
            at_s = next(places)
            server.edit(ops=[{"op": "delete", "start_s": at_s, "end_s": at_s + 0.1}])

        in_long, in_short = side_by_side(lambda: cut(long), lambda: cut(short), repeats=50)
        yield Row("A cut in a 3-hour project, MCP", in_long, "twice that in 1 minute", 2 * in_short, 1)
        in_long, in_short = side_by_side(long.undo, short.undo, repeats=50)
        yield Row("An undo in a 3-hour project, MCP", in_long, "twice that in 1 minute", 2 * in_short, 1)

        def many(count):
            step_s = 10_000 / count
            ops = [{"op": "delete", "start_s": n * step_s, "end_s": n * step_s + 0.05} for n in range(count)]
            took = seconds(lambda: long.edit(ops=ops))
            long.undo()
            return took

        yield Row("1,000 cuts in one call, MCP", thousand := many(1000), "1,000 calls", 1000 * in_long, 2)
        yield Row("10,000 cuts in one call, MCP", many(10_000), "10 x 1,000, plus 50%", 15 * thousand, 1)


def mixing(folder):
    files, output = [music(folder / f"{number}.wav", number, 10) for number in range(TRACKS)], folder / "out.wav"
    gain = f"{10 ** (GAIN_DB / 20):.6f}"
    sox = ["sox", "-m", *(word for file in files for word in ("-v", gain, file)), output]
    amix = f"amix={TRACKS}:normalize=0,volume={gain},aresample=osf=s16:dither_method=triangular"
    ffmpeg = ["ffmpeg", "-y", *(word for file in files for word in ("-i", file)), "-filter_complex", amix, output]
    others = set(psutil.Process().children())
    with Server(folder / "home") as server:
        (process,) = set(psutil.Process().children()) - others
        imports = [{"op": "import_audio", "path": file} for file in files]
        server.edit(ops=[*imports, {"op": "set_track", "gain_db": GAIN_DB}])

        def export():
            server.export_audio(output_file=output, overwrite=True)

        ours, *theirs = side_by_side(export, lambda: quietly(*sox), lambda: quietly(*ffmpeg), repeats=3)
        peer = ("sox", "ffmpeg")[theirs.index(min(theirs))]
        yield Row("Mix, dither, write and meter 8 stereo tracks of 10 minutes, MCP", ours, peer, min(theirs), 2)

        server.edit(ops=[{"op": "repeat", "count": 9}])
        took = []
        memory = peak_megabytes(process, lambda: took.append(seconds(export)))
        yield Row("The same for 100 minutes", took[0], "10 x 10 minutes, plus 50%", 15 * ours, 1)
        yield Row("The server's peak memory meanwhile", memory, "limit", 300, 1, "MB")


def run(folder):
    yield from cuts(folder)
    yield from mixing(folder)
