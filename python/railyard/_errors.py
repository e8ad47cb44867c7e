"""The one exception, and the check of a name that the user has typed."""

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
