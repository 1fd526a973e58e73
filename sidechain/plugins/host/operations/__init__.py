"""What controllers can ask of a host, one module a subject."""

import msgspec

from sidechain.errors import SidechainError, require_finite, unknown_name
from sidechain.plugins.host.operations import (
    joint_tuning,
    lifecycle,
    live,
    params,
    patches,
    ranking,
    rendering,
    sharing,
    tuning,
)
from sidechain.plugins.host.operations.call import OPERATIONS, Call
from sidechain.plugins.link.wire import Request

__all__ = ["joint_tuning", "lifecycle", "live", "params", "patches", "ranking", "rendering", "run", "sharing", "tuning"]


def run(call: Call, request: Request) -> object:
    if request.operation not in OPERATIONS:
        raise unknown_name("operation", request.operation, OPERATIONS)
    function, decoder = OPERATIONS[request.operation]
    try:
        arguments = decoder.decode(request.arguments)
    except msgspec.ValidationError as error:
        raise SidechainError(f"Bad argument: {str(error).replace('$.', '')[:400]}") from error
    require_finite(msgspec.to_builtins(arguments, builtin_types=[bytes]))
    return function(call, **msgspec.structs.asdict(arguments))
