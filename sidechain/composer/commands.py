"""Which of scsynth's commands a plan may hold. None of them writes a file, and none reads one that was not named."""

from collections.abc import Collection, Iterator

from sidechain.composer.plan import MAX_COMMANDS, MAX_CURVES, Command, Curve, File, Plan
from sidechain.errors import SidechainError

_EVERY, _FIRST = slice(None), slice(1)
NODE_ARGUMENTS: dict[str, tuple[slice, ...]] = {
    "/s_new": (slice(1, 4, 2),),
    "/g_new": (slice(0, None, 3), slice(2, None, 3)),
    "/n_run": (slice(0, None, 2),),
    "/n_order": (slice(1, None),),
    **dict.fromkeys(("/n_free", "/n_before", "/n_after", "/g_head", "/g_tail", "/g_freeAll", "/g_deepFree"), (_EVERY,)),
    **dict.fromkeys(("/n_set", "/n_setn", "/n_fill", "/n_map", "/n_mapn", "/n_mapa", "/n_mapan"), (_FIRST,)),
}
"""Where each command about nodes has them among its arguments."""
FILE_READERS = ("/b_allocRead", "/b_allocReadChannel", "/b_read", "/b_readChannel")
ALLOWED = {
    *NODE_ARGUMENTS,
    *FILE_READERS,
    *("/b_alloc", "/b_free", "/b_zero", "/b_set", "/b_setn", "/b_fill", "/b_gen", "/b_close"),
    *("/c_set", "/c_setn", "/c_fill"),
}


def refusal(address: str) -> SidechainError:
    return SidechainError(
        f"The engine command {address[:40]} is not allowed: the engine writes no files, and loads only the SynthDefs "
        "in the code and the samples named in the call."
    )


def unnamed_file(path: str) -> SidechainError:
    return SidechainError(f"The engine may not read {path[:200]!r}. Name the file in the call's `samples`.")


def all_commands(plan: Plan) -> Iterator[Command]:
    yield plan.master.space
    for part in plan.parts:
        yield from part.commands
        yield from part.effects


def check(plan: Plan, files: Collection[str]) -> None:
    """The code may have written the plan itself, so this does not rely on what the context checked."""
    curves = set()
    for count, command in enumerate(all_commands(plan)):
        arguments = command.arguments
        if command.address not in ALLOWED:
            raise refusal(command.address)
        if count > MAX_COMMANDS + 1000:
            raise SidechainError(f"A score has at most {MAX_COMMANDS:,} notes and commands.")
        if command.address in FILE_READERS and [type(each) for each in arguments[:2]] != [int, File]:
            raise unnamed_file(str(arguments[1:2]))
        if command.address == "/s_new" and (len(arguments) < 4 or arguments[0] not in plan.definitions):
            raise SidechainError(f"No SynthDef is named {str(arguments[:1])[:80]}.")
        for argument in arguments:
            if type(argument) is Curve:
                curves.add(argument)
            elif type(argument) is File and argument.path not in files:
                raise unnamed_file(argument.path)
    if len(curves) > MAX_CURVES:
        raise SidechainError(f"A score has at most {MAX_CURVES} different ramps. Give one ramp several points instead.")
