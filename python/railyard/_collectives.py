"""Teams and their collectives. The arrays may lie anywhere; symmetric ones are not copied."""

from typing import Literal

from ._array import SupportsDLPack
from ._errors import choose
from ._job import current
from ._streams import AnyStream, operands
from ._targets import native

Op = Literal["sum", "product", "min", "max", "and", "or", "xor"]
_OPS = {"sum": 0, "product": 1, "min": 2, "max": 3, "and": 4, "or": 5, "xor": 6}


class Team:
    """Some of the job's PEs, numbered from 0. A PE that a split leaves out gets an empty team, which is false."""

    __module__ = "railyard"

    def __init__(self, team: "native.Team") -> None:
        self._team = team

    def __bool__(self) -> bool:
        return self.n_pes() > 0

    def my_pe(self) -> int:
        """This PE's number in the team, or -1 for an empty team."""
        return self._team.my_pe()

    def n_pes(self) -> int:
        """The number of members, or -1 for an empty team."""
        return self._team.n_pes()

    def translate(self, member: int, other: "Team") -> int:
        """The number in `other` of one of this team's members, or -1."""
        return self._team.translate(member, other._team)

    def split(self, start: int, stride: int, size: int) -> "Team":
        """Collective: a team of the members start, start + stride and so on."""
        current("split")
        return Team(self._team.split(start, stride, size))

    def split_2d(self, row_length: int) -> tuple["Team", "Team"]:
        """Collective: lays the members out in rows, and returns this PE's row and its column."""
        current("split_2d")
        row, column = self._team.split_2d(row_length)
        return Team(row), Team(column)

    def destroy(self) -> None:
        """Each member calls it after the team's last collective."""
        current("destroy")
        self._team.destroy()


def world() -> Team:
    """The team of all PEs, which is each collective's default."""
    return Team(current("world").world)


def shared_team() -> Team:
    """The PEs that all map each other's heaps, this one among them."""
    current("shared_team")
    return Team(native.shared_team())


def _members(call: str, team: Team | None) -> "native.Team":
    if team is not None and not isinstance(team, Team):
        raise TypeError(f"{call}: {team!r} is no railyard.Team; pass one from a split")
    return current(call).world if team is None else team._team


def _run(
    call: str,
    to: SupportsDLPack,
    source: SupportsDLPack,
    team: Team | None,
    stream: AnyStream | None,
    root: int = 0,
    op: Op = "sum",
) -> None:
    job = current(call)
    code = choose(call, "reduction", op, _OPS)
    handle, (target, origin) = operands(call, job, stream, to, source)
    if job.native.collective(call, _members(call, team), target, origin, root, code, handle) and stream is not None:
        job.staging_stream = stream


def barrier(*, team: Team | None = None, stream: AnyStream | None = None) -> None:
    """A quiet(), then a wait for all members."""
    handle, _ = operands("barrier", current("barrier"), stream)
    native.barrier(_members("barrier", team), handle)


def all_reduce(
    to: SupportsDLPack,
    source: SupportsDLPack,
    op: Op = "sum",
    *,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Combines the members' sources element by element. Every member gets the same bits. `to` may be `source`."""
    _run("all_reduce", to, source, team, stream, op=op)


def reduce_scatter(
    to: SupportsDLPack,
    source: SupportsDLPack,
    op: Op = "sum",
    *,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Each source has a block for each member. Member i gets the reduction of the blocks i."""
    _run("reduce_scatter", to, source, team, stream, op=op)


def all_gather(
    to: SupportsDLPack, source: SupportsDLPack, *, team: Team | None = None, stream: AnyStream | None = None
) -> None:
    """Concatenates the members' sources, in team order."""
    _run("all_gather", to, source, team, stream)


def all_to_all(
    to: SupportsDLPack, source: SupportsDLPack, *, team: Team | None = None, stream: AnyStream | None = None
) -> None:
    """Block j of member i's source becomes block i of member j's `to`."""
    _run("all_to_all", to, source, team, stream)


def broadcast(
    to: SupportsDLPack, source: SupportsDLPack, root: int, *, team: Team | None = None, stream: AnyStream | None = None
) -> None:
    """Copies the source of member `root` to every member, the root included. `to` may be `source`."""
    _run("broadcast", to, source, team, stream, root=root)
