"""What ACX asks for besides a level: room tone at each end, a quiet floor, and one format."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sidechain.analysis.meter import Floats
from sidechain.analysis.pauses import Pauses
from sidechain.analysis.spectrum import Spectrum
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.effects import Context, Effect, Signal, apply, cells, generate
from sidechain.effects.effect import amplitude
from sidechain.effects.equalizers import THIRD_OCTAVES_HZ, CurveEq, Point, third_octaves_db
from sidechain.effects.generators import Noise
from sidechain.effects.metering import measured
from sidechain.effects.noise_reduction import noise_in_pauses
from sidechain.effects.signal import Blocks
from sidechain.mastering.goals import Goal
from sidechain.mastering.hearing import Heard
from sidechain.mastering.results import Check, Step
from sidechain.mastering.steps import Planner

SAMPLE_RATE, BITRATE_KBPS = 44_100, 192
RMS_DB, PEAK_DB, FLOOR_DB = (-23, -18), -3.0, -60
ROOM_TONE_S, LONGEST_S = (1, 5), 120 * 60

_KEPT_S, _HEAD_S, _TAIL_S = (1.3, 4.5), 1.5, 2.5
_JOIN_S, _LOOP_BLOCKS = 0.01, 16
_DEAD_SHARE = 0.25  # of the room tone's power
_FAINTEST_UNDER_RMS_DB = 55
_DIGITAL_SILENCE_DB = -100


def quiet_ends_s(heard: Heard) -> tuple[float, float]:
    """How long it is until the first word, and from the last."""
    silences, duration_s = heard.analysis.meter(Pauses).silences_s, heard.analysis.duration_s
    if not len(silences):
        return 0.0, 0.0
    head_s = float(silences[0, 1]) if silences[0, 0] < 0.1 else 0.0
    return head_s, duration_s - float(silences[-1, 0]) if silences[-1, 1] > duration_s - 0.1 else 0.0


class RoomTone(Effect, frozen=True, kw_only=True):
    """Lengthens or shortens each end, and lays noise like the recording's own wherever there would be none."""

    start_s: float
    end_s: float
    """What each end gains; under 0, what it loses."""
    level_db: float

    changes_length = True
    second = "noise"

    def process(self, signal: Signal, context: Context) -> Signal:
        rate, level = signal.sample_rate, amplitude(self.level_db)
        head, tail, join = (round(each * rate) for each in (self.start_s, self.end_s, _JOIN_S))
        body = signal.part(-head, signal.frames + tail)
        first, last = max(0, head), body.frames - max(0, tail)
        body = cells.enveloped(
            body, lambda at: (np.minimum(at - first, last - at) / join).clip(0, 1).astype(np.float32)
        )
        loop = _like(context.second, signal) * np.float32(level)

        def run() -> Blocks:
            follow, knots = cells.Follower(rate, 0, 4), np.ones(1, np.float32)
            for number, block in enumerate(body.blocks(0, -(-body.frames // BLOCK_FRAMES) * BLOCK_FRAMES)):
                lacking = np.maximum(0, 1 - follow(cells.powers(block)) / np.float32(_DEAD_SHARE * level**2))
                knots = np.concatenate([knots[-1:], np.sqrt(lacking)])
                yield block + cells.ramped(loop[:, number % _LOOP_BLOCKS], knots)

        return body.derived(run)


def _like(noise: Signal | None, signal: Signal) -> Samples:
    """Channels by blocks by frames of noise with an RMS of 1, and the spectrum of `noise` if there is any."""
    levels_db: Floats = np.interp(np.log(THIRD_OCTAVES_HZ), np.log([40, 120, 16_000]), [-20, 0, -12])
    if noise is not None:
        levels_db = third_octaves_db(measured(noise, ["sub_db"]).meter(Spectrum))
    gains_db = np.maximum(levels_db - levels_db.max(), -60)
    points = [Point(frequency_hz=hz, gain_db=each) for hz, each in zip(THIRD_OCTAVES_HZ, gains_db, strict=True)]
    pink = generate(Noise(color="pink"), _LOOP_BLOCKS * BLOCK_FRAMES, signal.sample_rate, signal.channels)
    shaped = apply(CurveEq(points=(Point(frequency_hz=10, gain_db=-60), *points)), pink).output.samples()
    return np.asarray(shaped / shaped.std()).reshape(signal.channels, _LOOP_BLOCKS, -1)


class Ends(Planner):
    name, needs = "room_tone", ("noise_floor_db", "silence_s")

    def plan(self, heard: Heard, goal: Goal) -> Step | None:
        head_s, tail_s = quiet_ends_s(heard)
        changes_s = [
            0.0 if _KEPT_S[0] <= has_s <= _KEPT_S[1] else round(wanted_s - has_s, 2)
            for has_s, wanted_s in ((head_s, _HEAD_S), (tail_s, _TAIL_S))
        ]
        faintest_db = round((heard["rms_db"] or 0) - _FAINTEST_UNDER_RMS_DB, 1)
        # The added tone is as loud as the real one, so that it cannot flatter the noise floor.
        level_db = max(faintest_db, round(heard["noise_floor_db"] or faintest_db, 1))
        is_dead = heard.analysis.meter(Pauses).quietest_db(0.4) < level_db - 10
        if not any(changes_s) and not is_dead:
            return None
        tone = RoomTone(start_s=changes_s[0], end_s=changes_s[1], level_db=level_db)
        why = f"It has {head_s:.1f} s of quiet before the voice and {tail_s:.1f} s after"
        why += ", and silence that sounds dead." if is_dead else "."
        return Step(self.name, why, (tone,), noise_in_pauses(heard.signal, heard.analysis))


def checks(after: Heard, file: Path | None) -> Iterator[Check]:
    """Those besides the level and the true peak. The format is judged only when there is a file."""
    if after.analysis.silent:
        return
    peak_db, quietest_db = after["peak_db"] or 0, after.analysis.meter(Pauses).quietest_db(0.4)
    yield _check("peak_db", peak_db, peak_db <= PEAK_DB, f"at most {PEAK_DB:g}", "Lower ceiling_db.")
    floor_db = max(quietest_db, after["noise_floor_db"] or quietest_db)
    why = "The room is too noisy to be cleaned this far without harming the voice. Record it somewhere quieter."
    yield _check("noise_floor_db", floor_db, floor_db <= FLOOR_DB, f"at most {FLOOR_DB}", why)
    is_alive = _DIGITAL_SILENCE_DB < quietest_db <= FLOOR_DB
    why = why if quietest_db > FLOOR_DB else "There is digital silence where there should be room tone."
    yield _check("quietest_db", quietest_db, is_alive, f"at most {FLOOR_DB}, and not digital silence", why)
    for name, length_s in zip(("head_s", "tail_s"), quiet_ends_s(after), strict=True):
        is_met = ROOM_TONE_S[0] <= length_s <= ROOM_TONE_S[1]
        yield _check(name, length_s, is_met, "1 to 5", "The quiet at this end is too short, too long or too noisy.")
    duration_s = after.analysis.duration_s
    yield _check("duration_s", duration_s, duration_s <= LONGEST_S, f"at most {LONGEST_S}", "Split it into parts.")
    if file is not None:
        yield _format_check(file, after.signal.sample_rate)


def _format_check(file: Path, sample_rate: int) -> Check:
    found, is_met = f"{file.suffix[1:].upper()}, {sample_rate} Hz", False
    if file.suffix.lower() == ".mp3":
        from mutagen.mp3 import MP3, BitrateMode

        info = MP3(file).info
        kbps, is_constant = round(info.bitrate / 1000), info.bitrate_mode == BitrateMode.CBR
        found += f", {'constant' if is_constant else 'variable'} {kbps} kbps"
        is_met = is_constant and kbps >= BITRATE_KBPS and sample_rate == SAMPLE_RATE
    why = None if is_met else "ACX takes only an .mp3 of 192 kbps or more."
    return Check("format", is_met, found, "MP3, 44100 Hz, constant 192 kbps or more", why)


def _check(name: str, value: float, is_met: bool, limit: str, why: str) -> Check:
    return Check(name, is_met, round(value, 2), limit, None if is_met else why)
