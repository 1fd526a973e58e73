"""Makes a run of deletes in one go. One by one, each would move every clip and label that follows it."""

from collections import deque
from typing import TypeGuard

from msgspec.structs import replace

from sidechain.editor.draft import Draft
from sidechain.editor.ops.ranges import Delete


class DeleteRun:
    """The result is that of its deletes in order."""

    def __init__(self, first: Delete) -> None:
        self._common, self._deletes = _without_times(first), [first]

    @staticmethod
    def suits(op: object) -> TypeGuard[Delete]:
        if type(op) is not Delete or op.snap or op.leave_gap:
            return False
        return isinstance(op.start_s, float) and isinstance(op.end_s, float) and not _without_times(op).names_times

    def take(self, op: object) -> bool:
        if self.suits(op) and _without_times(op) == self._common:
            self._deletes.append(op)
            return True
        return False

    def run(self, draft: Draft) -> None:
        waiting = deque(self._deletes)
        while waiting:
            draft.progress(1 - len(waiting) / len(self._deletes))
            ranges = self._leading_ranges(draft, waiting)
            (replace(self._common, ranges=ranges) if ranges else waiting.popleft()).run(draft)

    def _leading_ranges(self, draft: Draft, waiting: deque[Delete]) -> list[tuple[float, float]]:
        """Takes deletes while each lies before or after all the others, and gives them in the present times."""
        tracks = [track for index in draft.indices(self._common.tracks) if (track := draft.state.tracks[index]).pieces]
        rate = max((track.sample_rate for track in tracks), default=1)
        last_frame = round(max((track.end_s for track in tracks), default=0) * rate)
        spans: deque[tuple[int, int]] = deque()
        removed = 0
        while waiting:
            start, end = (round(float(each or 0) * rate) for each in (waiting[0].start_s, waiting[0].end_s))
            if not start < end <= last_frame - removed:
                break
            if not spans or start + removed >= spans[-1][1]:
                spans.append((start + removed, end + removed))
            elif end <= spans[0][0]:
                spans.appendleft((start, end))
            else:
                break
            removed += end - start
            waiting.popleft()
        return [(start / rate, end / rate) for start, end in spans]


def _without_times(op: Delete) -> Delete:
    return replace(op, start_s=None, end_s=None)
