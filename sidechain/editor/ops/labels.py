"""Operations on labels."""

import math
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from sidechain.editor.draft import Draft, checked_label
from sidechain.editor.label_files import read_labels
from sidechain.editor.model import MOST_LABELS
from sidechain.editor.ops.listening import add_numbered
from sidechain.editor.ops.operation import Name, Text, given
from sidechain.editor.selection import Arguments, LabelName, Seconds, Time, label_track_named, labels_named, seconds
from sidechain.errors import SidechainError

LabelTrack = Annotated[Name | None, Meta(description="Made if need be. Default: the first that is no transcript")]


class NewLabel(Arguments, frozen=True, kw_only=True):
    start_s: Time
    end_s: Annotated[Time | None, Meta(description="Default: it is a point")] = None
    text: Text = ""


class AddLabels(Arguments, frozen=True, kw_only=True):
    """Adds labels: a list of {start_s, end_s, text}, where no end_s makes a point."""

    labels: list[NewLabel]
    label_track: LabelTrack = None

    def run(self, draft: Draft) -> None:
        def time(given: float | str) -> float:
            return seconds(given, draft.state, draft.state.tracks)

        rows = [
            (time(new.start_s), time(new.start_s if new.end_s is None else new.end_s), new.text) for new in self.labels
        ]
        draft.add_labels(rows, self.label_track)


class AddLabelTrack(Arguments, frozen=True, kw_only=True):
    """Adds an empty label track."""

    name: Name = "Labels"

    def run(self, draft: Draft) -> None:
        draft.add_labels([], self.name)


class EditLabel(Arguments, frozen=True, kw_only=True):
    """Changes one label's text or times."""

    label: Annotated[LabelName, Meta(description="Its id or text")]
    text: Text | None = None
    start_s: Seconds | None = None
    end_s: Seconds | None = None

    def run(self, draft: Draft) -> None:
        old, *more = labels_named(draft.state, self.label, None)
        if more:
            ids = ", ".join(str(each.id) for each in (old, *more[:20]))
            raise SidechainError(f"{len(more) + 1} labels match {self.label!r}. Give the id of one: {ids}.")
        new = replace(old, **given(self, "text", "start_s", "end_s"))
        if old.start_s == old.end_s and self.end_s is None:
            new = replace(new, end_s=new.start_s)
        draft.set_labels(checked_label(new) if each is old else each for each in draft.state.labels)


class RemoveLabels(Arguments, frozen=True, kw_only=True):
    """Removes labels, or with only label_track that whole label track. The audio stays."""

    label: Annotated[list[LabelName] | LabelName | None, Meta(description='Ids or texts; "*" is all')] = None
    label_track: Name | None = None

    def run(self, draft: Draft) -> None:
        if self.label is not None:
            gone = {each.id for each in labels_named(draft.state, self.label, self.label_track)}
            draft.set_labels(each for each in draft.state.labels if each.id not in gone)
        elif self.label_track is not None:
            name = label_track_named(draft.state, self.label_track)
            draft.set_labels(each for each in draft.state.labels if each.track != name)
            draft.change(label_tracks=tuple(each for each in draft.state.label_tracks if each != name))
        else:
            raise SidechainError('Give `label` ("*" for all) or `label_track`.')


class LabelIntervals(Arguments, frozen=True, kw_only=True):
    """Adds labels at regular intervals, given their length or their number."""

    interval_s: Annotated[float, Meta(ge=0.001, le=1e6)] | None = None
    count: Annotated[int, Meta(ge=1, le=MOST_LABELS)] | None = None
    start_s: Time = 0.0
    end_s: Time = "end"
    points: Annotated[bool, Meta(description="Points, not ranges")] = False
    text: Annotated[Name, Meta(description="Each label's number is added")] = "Part"
    label_track: LabelTrack = None

    def run(self, draft: Draft) -> None:
        start_s, end_s = (seconds(each, draft.state, draft.state.tracks) for each in (self.start_s, self.end_s))
        if end_s <= start_s or (self.interval_s is None and self.count is None):
            raise SidechainError("Give interval_s or count, and a range that is not empty.")
        step_s = self.interval_s or (end_s - start_s) / (self.count or 1)
        count = min(self.count or math.inf, math.ceil((end_s - start_s) / step_s - 1e-6))
        if count > MOST_LABELS:
            raise SidechainError(f"That makes {count} labels; a project holds at most {MOST_LABELS}.")
        starts = [start_s + number * step_s for number in range(int(count))]
        spans = [(each, each if self.points else min(end_s, each + step_s)) for each in starts]
        add_numbered(draft, spans, self.text, self.label_track)


class ImportLabels(Arguments, frozen=True, kw_only=True):
    """Reads labels from Audacity's text format, SRT, WebVTT, or chapters as text, cue or JSON."""

    path: str
    label_track: LabelTrack = None

    def run(self, draft: Draft) -> None:
        draft.notes.append(f"Added {draft.add_labels(read_labels(self.path), self.label_track)} labels.")
