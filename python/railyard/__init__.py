"""A SHMEM runtime for GPUs: symmetric arrays, puts, gets, signals and collectives on any DLPack array."""

from ._array import Array, SupportsDLPack
from ._collectives import (
    Team,
    all_gather,
    all_reduce,
    all_to_all,
    barrier,
    broadcast,
    reduce_scatter,
    shared_team,
    world,
)
from ._errors import Error
from ._job import finalize, init, module_init, my_pe, n_pes, target
from ._memory import Registration, empty, free_dropped, heap_bases, peer, register, register_symmetric
from ._streams import Stream, synchronize
from ._targets import bitcode_path
from ._transfers import fence, get, put, put_signal, quiet, signal, wait_until

__all__ = [
    "Array",
    "Error",
    "Registration",
    "Stream",
    "SupportsDLPack",
    "Team",
    "all_gather",
    "all_reduce",
    "all_to_all",
    "barrier",
    "bitcode_path",
    "broadcast",
    "empty",
    "fence",
    "finalize",
    "free_dropped",
    "get",
    "heap_bases",
    "init",
    "module_init",
    "my_pe",
    "n_pes",
    "peer",
    "put",
    "put_signal",
    "quiet",
    "reduce_scatter",
    "register",
    "register_symmetric",
    "shared_team",
    "signal",
    "synchronize",
    "target",
    "wait_until",
    "world",
]
