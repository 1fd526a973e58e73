"""Shadow copies of plugins, for renders. Each render gets a new one: no reset clears every plugin."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.copies import Blueprint, Copy

_WORTH_LOADING_AHEAD_S = 0.002
_MAX_READY = 8


class Order(NamedTuple):
    blueprint: Blueprint
    sample_rate: int
    channels: int
    sidechain_channels: int


class Shadows:
    def __init__(self, *, never_unload: bool) -> None:
        self._never_unload = never_unload
        self._lock = threading.Lock()
        self._ready: list[tuple[Order, Future[Copy]]] = []
        self._load_s: dict[str, float] = {}
        self._background = ThreadPoolExecutor(1, thread_name_prefix="shadows")

    def take(self, order: Order) -> Copy:
        with self._lock:
            index = next((index for index, (each, _) in enumerate(self._ready) if each == order), None)
            ready = None if index is None else self._ready.pop(index)[1]
        return self._load(order) if ready is None else ready.result()

    def give_back(self, order: Order, copies: list[Copy]) -> None:
        """Empties `copies` in the background, and loads ahead a plugin that is slow to load."""
        with self._lock:
            if self._never_unload:
                self._ready += [(order, self._background.submit(lambda copy: copy, copy)) for copy in copies]
                return
            self._background.submit(copies.clear)
            if self._load_s[order.blueprint.info.uid] > _WORTH_LOADING_AHEAD_S:
                self._ready = [*self._ready[1 - _MAX_READY :], (order, self._background.submit(self._load, order))]

    def _load(self, order: Order) -> Copy:
        start = time.perf_counter()
        copy = on_message_thread(lambda: Copy(*order))
        self._load_s[order.blueprint.info.uid] = time.perf_counter() - start
        return copy
