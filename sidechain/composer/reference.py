"""What an author needs to know: the instruments, and the guide to the context."""

from importlib.resources import files

from msgspec import Struct

from sidechain import extras


class InstrumentRow(Struct):
    name: str
    family: str
    controls: str
    """With their defaults."""
    about: str


def guide() -> str:
    return (files("sidechain.composer") / "guide.md").read_text("utf-8")


def instruments(filter: str = "") -> list[InstrumentRow]:
    """Those with every word of `filter` in their name, family or description."""
    extras.require("compose")
    from sidechain.composer.instruments import INSTRUMENTS

    return [
        InstrumentRow(
            name, each.family, " ".join(f"{key}={value:g}" for key, value in each.defaults.items()), each.about
        )
        for name, each in INSTRUMENTS.items()
        if all(word in f"{name} {each.family} {each.about}".casefold() for word in filter.casefold().split())
    ]
