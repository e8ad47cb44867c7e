"""Puts, gets and signals. With a stream, a call returns at once and runs in the stream's order."""

import operator
from typing import Literal

from ._array import SupportsDLPack
from ._errors import Error, choose
from ._job import current
from ._streams import AnyStream, operands
from ._targets import native

_SIGNAL_OPS = {"set": 0, "add": 1}
_COMPARISONS = {"==": 0, "!=": 1, ">": 2, ">=": 3, "<": 4, "<=": 5}


def _word(call: str, value: int) -> int:
    if not 0 <= operator.index(value) < 1 << 64:
        raise Error(f"{call}: {value} does not fit a signal, which is unsigned; pass a value from 0 to 2**64 - 1")
    return operator.index(value)


def put(to: SupportsDLPack, source: SupportsDLPack, pe: int, *, stream: AnyStream | None = None) -> None:
    """Copies any array to that PE's copy of a symmetric one. It has arrived after the next quiet() or barrier()."""
    handle, (remote, local) = operands("put", current("put"), stream, to, source)
    native.put(remote, local, pe, handle)


def get(to: SupportsDLPack, source: SupportsDLPack, pe: int, *, stream: AnyStream | None = None) -> None:
    """Copies that PE's copy of a symmetric array to any array."""
    handle, (local, remote) = operands("get", current("get"), stream, to, source)
    native.get(local, remote, pe, handle)


def put_signal(
    to: SupportsDLPack,
    source: SupportsDLPack,
    signal: SupportsDLPack,
    value: int,
    pe: int,
    *,
    op: Literal["set", "add"] = "set",
    stream: AnyStream | None = None,
) -> None:
    """A put(), then an update of the signal on that PE. Whoever sees the signal through wait_until() sees the data."""
    handle, (remote, local, word) = operands("put_signal", current("put_signal"), stream, to, source, signal=signal)
    code = choose("put_signal", "operation", op, _SIGNAL_OPS)
    native.put_signal(remote, local, word, _word("put_signal", value), code, pe, handle)


def signal(
    signal: SupportsDLPack, value: int, pe: int, *, op: Literal["set", "add"] = "set", stream: AnyStream | None = None
) -> None:
    """Updates a signal on that PE. A signal is one element of a uint64 or int64 array from empty()."""
    handle, (word,) = operands("signal", current("signal"), stream, signal=signal)
    native.signal(word, _word("signal", value), choose("signal", "operation", op, _SIGNAL_OPS), pe, handle)


def wait_until(
    signal: SupportsDLPack,
    compare: Literal["==", "!=", ">", ">=", "<", "<="],
    value: int,
    *,
    stream: AnyStream | None = None,
) -> int | None:
    """Waits until this PE's signal compares true, as an unsigned number. On the host, returns the value that did."""
    handle, (word,) = operands("wait_until", current("wait_until"), stream, signal=signal)
    code = choose("wait_until", "comparison", compare, _COMPARISONS)
    return native.wait_until(word, code, _word("wait_until", value), handle)


def fence() -> None:
    """On each PE, the host's earlier puts and signals land before its later ones."""
    current("fence")
    native.fence()


def quiet(*, stream: AnyStream | None = None) -> None:
    """Waits until the earlier puts and signals are complete and visible to every PE."""
    handle, _ = operands("quiet", current("quiet"), stream)
    native.quiet(handle)
