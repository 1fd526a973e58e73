"""Reads the binary XML in which Audacity 3 and 4 describe a project."""

import struct
from dataclasses import dataclass, field
from typing import Any

_ENCODINGS = {1: "utf-8", 2: "utf-16-le", 4: "utf-32-le"}
_CHARACTER_WIDTH, _OPEN, _CLOSE, _STRING, _TEXT, _RAW, _PUSH, _POP, _NAME, _BLOB = 0, 1, 2, 3, 11, 12, 13, 14, 15, 16
# A float or a double is followed by the number of digits to show.
_NUMBERS = {4: "<i", 5: "<B", 6: "<i", 7: "<q", 8: "<I", 9: "<fi", 10: "<di"}


@dataclass
class Element:
    tag: str
    attributes: dict[str, Any] = field(default_factory=dict)
    children: list["Element"] = field(default_factory=list)

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def number(self, name: str, default: float = 0) -> float:
        return float(self.attributes.get(name, default))

    def text(self, name: str) -> str:
        return str(self.attributes.get(name, ""))


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.position, self.encoding = data, 0, "utf-8"

    def number(self, form: str) -> Any:
        return struct.unpack(form, self.take(struct.calcsize(form)))[0]

    def string(self, length_form: str) -> str:
        return self.take(self.number(length_form)).decode(self.encoding, "replace")

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self.data) - self.position:
            raise ValueError("its description is cut short")
        self.position += count
        return self.data[self.position - count : self.position]


def parse(data: bytes) -> Element:
    """The project element, from the table's dict followed by its doc. Damage raises ValueError or LookupError."""
    cursor, path = _Cursor(data), [Element("")]
    names: list[dict[int, str]] = [{}]
    while cursor.position < len(data):
        kind = cursor.number("<B")
        if kind == _CHARACTER_WIDTH:
            cursor.encoding = _ENCODINGS[cursor.number("<B")]
        elif kind in (_TEXT, _RAW):
            cursor.string("<i")
        elif kind == _PUSH:
            names.append({})
        elif kind == _POP:
            names.pop()
        elif kind == _NAME:
            key = cursor.number("<H")
            names[-1][key] = cursor.string("<H")
        else:
            name = names[-1][cursor.number("<H")]
            if kind == _OPEN:
                path[-1].children.append(Element(name))
                path.append(path[-1].children[-1])
            elif kind == _CLOSE:
                path.pop()
            elif kind == _BLOB:
                cursor.take(cursor.number("<i"))
            else:
                path[-1].attributes[name] = cursor.string("<i") if kind == _STRING else cursor.number(_NUMBERS[kind])
    if len(path) != 1:
        raise ValueError("its description is cut short")
    return path[0].all("project")[0]
