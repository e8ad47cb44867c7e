"""Arrays, as DLPack hands them in and out."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Protocol

from ._errors import choose
from ._targets import native

# DLPack's code for each, and its bits.
DTYPES = {
    "bool": (6, 8),
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "complex64": (5, 64),
    "complex128": (5, 128),
    "float8_e4m3fn": (10, 8),
    "float8_e4m3fnuz": (11, 8),
    "float8_e5m2": (12, 8),
    "float8_e5m2fnuz": (13, 8),
    "float8_e8m0fnu": (14, 8),
}


class SupportsDLPack(Protocol):
    """A PyTorch tensor, a NumPy or CuPy array, an Array, and so on."""

    def __dlpack__(self, *, stream: Any = ...) -> Any: ...
    def __dlpack_device__(self) -> Any: ...


def dtype_of(call: str, dtype: object) -> tuple[int, int]:
    """Takes a name, or a dtype of PyTorch or NumPy."""
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype)
    return choose(call, "dtype", name.removeprefix("torch."), DTYPES)


def capsule_of(call: str, array: Any, stream: int | None = None) -> object:
    """With a stream, the array's producer makes that wait for the array's earlier work."""
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{call}: a {type(array).__name__} is no DLPack array; pass a tensor, or a NumPy array")
    if getattr(array, "requires_grad", False):
        array = array.detach()
    order = {} if stream is None else {"stream": stream}
    try:
        return array.__dlpack__(max_version=(1, 1), **order)
    except TypeError:
        return array.__dlpack__(**order)


class Array:
    """Symmetric memory, or a view of a peer's. To compute with it, take a view: torch.from_dlpack(array).

    The memory lasts as long as the array or any view of it. Only the package makes one.
    """

    __module__ = "railyard"

    def __init__(
        self,
        address: int,
        shape: Sequence[int],
        strides: Sequence[int] | None,
        dtype: tuple[int, int],
        device: tuple[int, int],
        owner: object,
    ) -> None:
        self._address = address
        self._shape = tuple(shape)
        self._strides = tuple(strides or (math.prod(shape[i + 1 :]) for i in range(len(shape))))
        self._dtype = dtype
        self._device = device
        self._owner = owner
        self._view = native.view(address, self._shape, self._strides, dtype, device, owner)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        return next((name for name, code in DTYPES.items() if code == self._dtype), str(self._dtype))

    def data_ptr(self) -> int:
        """The address of the first element."""
        return self._address

    def __getitem__(self, index: int | slice) -> "Array":
        """A view of part of the first dimension."""
        if not self._shape:
            raise IndexError("the array has no dimensions")
        shape, strides = self._shape[1:], self._strides[1:]
        if isinstance(index, slice):
            rows = range(self._shape[0])[index]
            if rows.step < 0:
                raise IndexError("the step must be positive")
            first, shape, strides = rows.start, (len(rows), *shape), (rows.step * self._strides[0], *strides)
        elif -self._shape[0] <= operator.index(index) < self._shape[0]:
            first = operator.index(index) % self._shape[0]
        else:
            raise IndexError(f"index {index} is out of range for {self._shape[0]} rows")
        address = self._address + first * self._strides[0] * self._dtype[1] // 8
        return Array(address, shape, strides, self._dtype, self._device, self._owner)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or dl_device not in (None, self._device):
            raise BufferError("a railyard.Array gives only views on its own device; take a view, and copy that")
        return self._view.__dlpack__(max_version=max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __repr__(self) -> str:
        return f"railyard.Array(shape={self._shape}, dtype={self.dtype!r})"
