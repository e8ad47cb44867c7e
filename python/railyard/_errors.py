"""The one exception, the check of a name that the user has typed, and the place of a call."""

import itertools
import os
import sys
import traceback
from collections.abc import Mapping
from typing import Literal, TypeVar

_T = TypeVar("_T")


class Error(RuntimeError):
    """Its text gives the cause and the remedy. `kind` is "remote" if another PE has failed or left."""

    __module__ = "railyard"

    def __init__(self, message: str, kind: Literal["usage", "system", "remote", "timeout"] = "usage") -> None:
        super().__init__(message)
        self.kind = kind


def choose(call: str, what: str, name: object, choices: Mapping[str, _T]) -> _T:
    try:
        return choices[str(name).strip().lower()]
    except KeyError:
        raise Error(f"{call}: {name!r} is no {what}; pass one of {', '.join(choices)}") from None


def program_lines() -> bytes:
    """The innermost lines outside this package that the calling thread is in, for a deadlock report."""
    lines = (
        f"{os.path.basename(frame.f_code.co_filename)}:{line}"
        for frame, line in traceback.walk_stack(sys._getframe())
        if frame.f_globals.get("__package__") != __package__
    )
    return " ".join(itertools.islice(lines, 3)).encode(errors="replace")
