"""Runs each call on a worker thread, and turns one that takes long into a job that goes on."""

import asyncio
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from sidechain.errors import CancelledError, SidechainError, unknown_name
from sidechain.progress import Progress
from sidechain.server.toolkit import WithPicture

MAX_RUNNING = 32
KEPT_FINISHED = 64


class Job:
    def __init__(self, work: Callable[[Progress], object], workers: ThreadPoolExecutor) -> None:
        self.fraction = 0.0
        self.cancelled = False
        self.outcome = asyncio.get_running_loop().run_in_executor(workers, work, self._report)
        # Nobody may ever ask for a job's failure, which asyncio would log.
        self.outcome.add_done_callback(lambda outcome: outcome.cancelled() or outcome.exception())

    def _report(self, fraction: float) -> None:
        if self.cancelled:
            raise CancelledError
        self.fraction = fraction


class Jobs:
    def __init__(self) -> None:
        self.patience_s = float(os.environ.get("SIDECHAIN_JOB_AFTER_S", 20))
        self._workers = ThreadPoolExecutor(MAX_RUNNING, thread_name_prefix="tool")
        self._running: set[Job] = set()
        self._by_id: dict[str, Job] = {}
        self._numbers = itertools.count(1)

    async def run(self, work: Callable[[Progress], object]) -> object:
        """The reply of `work`, or its job's id if it takes long."""
        if len(self._running) >= MAX_RUNNING:
            raise SidechainError(f"{MAX_RUNNING} calls are running. Wait for one, or cancel one with job_status.")
        job = Job(work, self._workers)
        self._running.add(job)
        job.outcome.add_done_callback(lambda _: self._running.discard(job))
        try:
            await asyncio.wait([job.outcome], timeout=self.patience_s)
        except asyncio.CancelledError:
            job.cancelled = True
            raise
        if job.outcome.done():
            return job.outcome.result()
        for old in [name for name, each in self._by_id.items() if each.outcome.done()][:-KEPT_FINISHED]:
            del self._by_id[old]
        job_id = f"job-{next(self._numbers)}"
        self._by_id[job_id] = job
        return await self.status(job_id, wait_s=0, cancel=False)

    async def status(self, job_id: str, wait_s: float, cancel: bool) -> object:
        job = self._by_id.get(job_id)
        if job is None:
            raise unknown_name("job", job_id, self._by_id)
        if cancel:
            job.cancelled = True
            wait_s = max(wait_s, 5)
        if wait_s:
            await asyncio.wait([job.outcome], timeout=wait_s)
        status: dict[str, Any] = {"job_id": job_id, "state": "running", "progress": round(job.fraction, 3)}
        if not job.outcome.done():
            return status
        if isinstance(job.outcome.exception(), CancelledError):
            return status | {"state": "cancelled"}
        reply = job.outcome.result()
        status |= {"state": "done", "progress": 1.0}
        if isinstance(reply, WithPicture):
            return WithPicture(status | msgspec.to_builtins(reply.reply), reply.png)
        return status | msgspec.to_builtins(reply)

    def cancel_all(self) -> None:
        for job in self._running:
            job.cancelled = True
