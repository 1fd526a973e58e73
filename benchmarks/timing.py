import statistics
import threading
import time
from dataclasses import dataclass


@dataclass
class Row:
    """One comparison. Less is better for `ours` and `theirs`; `target` is the least ratio theirs / ours aimed at."""

    work: str
    ours: float
    peer: str
    theirs: float
    target: float
    unit: str = "s"


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(*works, repeats):
    """The median time of each, taking turns after one unmeasured round so that all meet the same machine."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats + 1)][1:]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def peak_megabytes(process, work):
    worker, peak = threading.Thread(target=work), 0
    worker.start()
    while worker.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    return peak / 1e6
