from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples

GROUP_FRAMES: int

def run_sections(x: Samples, matrices: Floats, states: Floats, out: Samples) -> None:
    """One channel through biquads in series. A state is two inputs and two outputs, the older first."""

def add_correlation(x: Samples, taps: Samples, out: Samples) -> None:
    """Adds the sum of `taps[k] * x[i + k]` to each `out[i]`."""

def phase(pair: Samples, knots: Samples, feedback: float, mix: float, state: Samples, out: Samples) -> None:
    """One or two channels through first-order all-passes, whose coefficient is given at each cell's edge.

    `state` has two values for the feedback and two for each stage.
    """

def sweep(
    pair: Samples, knots: Samples, damping: float, dry: float, band: float, low: float, state: Samples, out: Samples
) -> None:
    """A mix of one or two channels, their band-pass and their low-pass, with tan(pi f / rate) given for each cell.

    `state` has four values.
    """

def multiply(a: Samples, b: Samples, out: Samples) -> None:
    """The matrix product, of at least 4 rows and 64 columns. BLAS's threads would crawl whenever a core is busy."""
