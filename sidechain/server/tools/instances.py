"""What the tools that act on an instance have in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from sidechain.server.controller import controller
from sidechain.server.desk import desk
from sidechain.server.toolkit import about

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance

InstanceName = str | None
Generation = Annotated[int, about("Refuse if the patch's generation differs")] | None


def on_instance(name: str | None, work: Callable[["Instance"], object]) -> dict[str, Any]:
    """The reply of `work`, with a notice if the instance's host has been restarted since the last one."""
    instance = controller.instance(name)
    reply: dict[str, Any] = msgspec.to_builtins(work(instance))
    desk.keep_adjustments(instance.name)
    if instance.link.restarted:
        instance.link.restarted = False
        reply["notice"] = f"{instance.name!r} was restarted after its host died, with every acknowledged change."
    return reply
