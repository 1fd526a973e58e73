"""Making a stream's next blocks on another core."""

import itertools
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from sidechain.audio.buffer import Samples


def ahead(blocks: Iterator[Samples], batch: int = 4, batches: int = 3) -> Generator[Samples, None, None]:
    """The same blocks, made on another thread, `batch` at a time, while the caller works on the last ones."""

    def make() -> list[Samples]:
        return list(itertools.islice(blocks, batch))

    with ThreadPoolExecutor(1) as worker:
        pending = deque(worker.submit(make) for _ in range(batches))
        while made := pending.popleft().result():
            pending.append(worker.submit(make))
            yield from made
