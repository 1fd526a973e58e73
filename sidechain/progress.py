"""How long work reports its progress and learns that it was cancelled."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called now and then with the fraction done, 0 to 1. It raises `CancelledError` to stop the work."""


def no_progress(fraction: float) -> None:
    """For callers that neither watch nor cancel."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """A callback for a step that takes the whole from `start` to `end`."""
    return lambda fraction: progress(start + (end - start) * fraction)


def rising(progress: Progress) -> Progress:
    """A callback that never goes back, for work that may repeat a step."""
    highest = 0.0

    def report(fraction: float) -> None:
        nonlocal highest
        highest = max(highest, fraction)
        progress(highest)

    return report
