"""Symmetric memory and registration.

To free symmetric memory is collective, while each PE drops its arrays at a time of its own. So memory is freed by the
first collective call of this file that finds it dropped on all PEs.
"""

import functools
import gc
import math
import operator
import weakref
from collections.abc import Callable, Sequence

from ._array import DTYPES, Array, SupportsDLPack, capsule_of, dtype_of
from ._errors import Error
from ._job import Job, current
from ._targets import native


class _Hold:
    """All views of one allocation refer to this."""

    def __init__(self, allocation: "Allocation") -> None:
        self.allocation = allocation


class Allocation:
    """A piece of the heap, or a symmetric registration. `free` is collective."""

    def __init__(self, job: Job, address: int, size: int, free: Callable[[], None]) -> None:
        self.addresses = range(address, address + size)
        self.free = free
        self._memory = job.native  # once the job has ended
        self._hold: Callable[[], _Hold | None] = lambda: None
        job.allocations.append(self)

    def is_dropped(self) -> bool:
        return self._hold() is None

    def hold(self) -> _Hold:
        hold = self._hold() or _Hold(self)
        self._hold = weakref.ref(hold)
        return hold


def _free_dropped(call: str, job: Job) -> int:
    """Returns how many allocations it has freed."""
    if not job.allocations:
        return 0
    here = sum(1 << index for index, allocation in enumerate(job.allocations) if allocation.is_dropped())
    if here and job.target != "cpu":
        native.synchronize_device(call)  # a queued kernel may still use an array that Python has dropped
    size = (len(job.allocations) + 7) // 8
    everywhere = int.from_bytes(native.bitwise_and(call, here.to_bytes(size, "little")), "little")
    for index in reversed(range(everywhere.bit_length())):
        if everywhere >> index & 1:
            job.allocations[index].free()
            del job.allocations[index]
    return everywhere.bit_count()


def free_dropped() -> None:
    """Collective. Frees the symmetric memory, and ends the symmetric registrations, that no PE refers to any more."""
    job = current("free_dropped")
    gc.collect()
    _free_dropped("free_dropped", job)


def empty(shape: int | Sequence[int], dtype: object = "float32") -> Array:
    """Collective, with the same arguments on each PE. A symmetric array, whose memory is not cleared."""
    job = current("empty")
    code = dtype_of("empty", dtype)
    sizes = [operator.index(size) for size in (shape if isinstance(shape, Sequence) else [shape])]
    if min(sizes, default=0) < 0 or math.prod(max(size, 1) for size in sizes) * code[1] // 8 >= 1 << 63:
        raise Error(f"PE {job.world.my_pe()}: empty: no array has the shape {tuple(sizes)}; check its sizes")
    size = max(math.prod(sizes) * code[1] // 8, 1)
    _free_dropped("empty", job)
    try:
        address = native.allocate(size)
    except Error as error:
        # All PEs are refused alike. Arrays in cycles of references may be what fills the heap.
        gc.collect()
        if error.kind != "usage" or _free_dropped("empty", job) == 0:
            raise
        address = native.allocate(size)
    allocation = Allocation(job, address, size, functools.partial(native.deallocate, address))
    return Array(address, sizes, None, code, job.device, allocation.hold())


def peer(array: SupportsDLPack, pe: int) -> Array | None:
    """That PE's copy of a symmetric array, for loads and stores. None if only the network reaches it."""
    job = current("peer")
    address, shape, strides, dtype = native.describe(capsule_of("peer", array))
    mapped = native.ptr(address, pe)
    holds = [allocation.hold() for allocation in job.allocations if address in allocation.addresses]
    return Array(mapped, shape, strides, dtype, job.device, (holds, job.native)) if mapped else None


def heap_bases() -> Array:
    """An int64 for each PE: where this PE's kernels find the start of its heap, or 0 if only the network reaches it."""
    job = current("heap_bases")
    return Array(job.heap_bases, [job.world.n_pes()], None, DTYPES["int64"], job.device, job.native)


class Registration:
    """Keeps an array registered, until it is closed or dropped. It is also a context manager."""

    __module__ = "railyard"

    def __init__(self, registration: "native.Registration") -> None:
        self._registration = registration

    def close(self) -> None:
        self._registration.close()

    def __enter__(self) -> "Registration":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def register(array: SupportsDLPack) -> Registration:
    """Lets large puts from a contiguous array, and gets into it, cross the network as one operation. Not collective."""
    current("register")
    return Registration(native.register(capsule_of("register", array)))


def register_symmetric(array: SupportsDLPack) -> Array:
    """Collective. Makes a contiguous array a target of puts and gets, for as long as any PE keeps the result.

    On the CPU target, the array must consist of whole pages.
    """
    job = current("register_symmetric")
    address, shape, strides, dtype = native.describe(capsule_of("register_symmetric", array))
    _free_dropped("register_symmetric", job)
    registration = native.register_symmetric(capsule_of("register_symmetric", array))
    size = math.prod(shape) * dtype[1] // 8
    allocation = Allocation(job, address, size, functools.partial(native.deregister_symmetric, registration))
    return Array(address, shape, strides, dtype, job.device, allocation.hold())
