"""The rules of leases, as functions of the list of them."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from sidechain.errors import SidechainError
from sidechain.plugins.results import Lease


class Ruling(NamedTuple):
    resolution: Literal["applied", "compensated", "rejected"]
    detail: str
    leases: list[Lease]


def subject(section: str | None) -> str:
    return "the whole instance" if section is None else f"section {section!r}"


def blocking(leases: list[Lease], controller: str, sections: Collection[str] | None) -> list[Lease]:
    """Others' leases on any of `sections`; None stands for everything."""
    return [
        lease
        for lease in leases
        if lease.holder != controller and (sections is None or lease.section is None or lease.section in sections)
    ]


def require_free(leases: list[Lease], controller: str, sections: Collection[str] | None) -> None:
    if held := blocking(leases, controller, sections):
        raise SidechainError(f"Refused: {_holdings(held)}. Nothing was changed. get_leases shows who holds what.")


def acquire(leases: list[Lease], wanted: Lease) -> Ruling:
    held = blocking(leases, wanted.holder, None if wanted.section is None else [wanted.section])
    if any(wanted.section is not None or lease.section is None for lease in held):
        return Ruling("rejected", f"{_holdings(held)}.", leases)
    after = [
        *(lease for lease in leases if lease not in held and not _same(lease, wanted.holder, wanted.section)),
        wanted,
    ]
    detail = f"You hold {subject(wanted.section)} until you release it, leave, or make no call for {wanted.idle_s:g} s."
    return (
        Ruling("compensated", f"{detail} Revoked: {_holdings(held)}.", after)
        if held
        else Ruling("applied", detail, after)
    )


def release(leases: list[Lease], controller: str, section: str | None) -> Ruling:
    after = [lease for lease in leases if not _same(lease, controller, section)]
    if after == leases:
        others = [lease for lease in leases if lease.section == section]
        return Ruling(
            "rejected", f"You do not hold {subject(section)}{f'; {_holdings(others)}' * bool(others)}.", leases
        )
    return Ruling("applied", f"Released {subject(section)}.", after)


def _same(lease: Lease, holder: str, section: str | None) -> bool:
    return (lease.holder, lease.section) == (holder, section)


def _holdings(leases: list[Lease]) -> str:
    return "; ".join(f"{lease.holder} holds a lease on {subject(lease.section)}" for lease in leases)
