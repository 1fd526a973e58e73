from sidechain.audio.buffer import Samples

PAST_FRAMES: int

def find_gains(
    ratios: Samples, memory: float, spread: Samples, sure: float, floor: float, kept: Samples, out: Samples
) -> None:
    """Fills `out`, which is zeros, with a Wiener gain for each frame and bin, judged from both sides in time.

    `ratios` are powers over the noise's, from PAST_FRAMES before the first frame to some after the last. Where their
    mean over `spread` is under `sure`, the gain is lowered further. `kept` carries over to the next call.
    """
