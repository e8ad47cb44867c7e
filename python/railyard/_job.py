"""The start and the end of a job."""

import atexit
import os
import struct
from typing import TYPE_CHECKING, Any

from ._errors import Error
from ._targets import load, native

if TYPE_CHECKING:
    from ._memory import Allocation
    from ._streams import Stream

# DLPack's device types.
_DEVICE_TYPES = {"cpu": 1, "cuda": 2, "hip": 10}


class Job:
    def __init__(self, target: str, unique_id: bytes | None, rank: int, size: int) -> None:
        self.native = native.Job()
        self.native.start(unique_id, rank, size)
        self.target = target
        self.world = native.world()
        base, gpu = native.heap()
        self.device = (_DEVICE_TYPES[target], max(gpu, 0))

        pes = range(self.world.n_pes())
        try:
            self.heap_bases = native.allocate(8 * len(pes))
        except Error:
            self.native.finalize()
            raise
        native.write(self.heap_bases, struct.pack(f"{len(pes)}Q", *(native.ptr(base, pe) for pe in pes)))

        # In the same order on every PE.
        self.allocations: list[Allocation] = []
        # The package's own streams that have work, with the arrays that it uses.
        self.pending: dict[Stream, list[object]] = {}
        # The next staged collective may have to wait for this stream.
        self.staging_stream: object = None
        # Before the host touches a GPU's array, this stream waits for the array's earlier work.
        self.handover = native.create_stream() if gpu >= 0 else None


_job: Job | None = None


def current(call: str) -> Job:
    if _job is None:
        raise Error(f"{call}: no job runs in this process; call railyard.init() first")
    return _job


def _meet_in(group: Any) -> tuple[bytes, int, int]:
    import torch.distributed as dist

    if not isinstance(group, dist.ProcessGroup):
        raise Error(f"init: {group!r} is no torch.distributed group of which this process is a member; pass one")
    rank = dist.get_rank(group)
    message: list[Any] = [None]
    if rank == 0:
        try:
            message = [native.unique_id()]
        except Error as error:
            message = [error]
    dist.broadcast_object_list(message, src=dist.get_global_rank(group, 0), group=group)
    if isinstance(message[0], Error):
        raise message[0]
    return message[0], rank, dist.get_world_size(group)


def init(group: object = None, *, target: str | None = None) -> None:
    """Collective. Joins the launcher's job, or makes a job of the ranks of a torch.distributed group.

    `target` is "cpu", "cuda" or "hip". The default is that of the machine's GPUs if the build has it, else "cpu".
    """
    global _job
    if _job is not None:
        raise Error(f"PE {my_pe()}: init: called twice; call finalize() in between")
    target = load(target)
    _job = Job(target, *(_meet_in(group) if group is not None else (None, 0, 0)))


def finalize() -> None:
    """Collective. Waits for the PE's work and ends the job. Its heap lasts as long as an array refers to it."""
    global _job
    job = current("finalize")
    try:
        for stream in list(job.pending):
            stream.synchronize()
    except Error:
        pass  # the job has failed, which the next call reports too
    try:
        job.native.finalize()
    finally:
        if job.native.has_ended():
            _job = None
            job.allocations.clear()
            job.pending.clear()
            job.staging_stream = None


def my_pe() -> int:
    """This PE's number, from 0."""
    return current("my_pe").world.my_pe()


def n_pes() -> int:
    """The number of PEs in the job."""
    return current("n_pes").world.n_pes()


def target() -> str:
    """The target that the job runs on: "cpu", "cuda" or "hip"."""
    return current("target").target


def module_init(handle: int) -> None:
    """Tells the kernels of a loaded module about the job. For a compiled Triton kernel, pass its `module`."""
    current("module_init")
    native.module_init(handle)


@atexit.register
def _leave() -> None:
    if _job is not None:
        native.prepare_exit(_job)


_parents_jobs: list[Job | None] = []


def _disown() -> None:
    """A child of fork is no PE, and must not end what its parent still uses."""
    global _job
    _parents_jobs.append(_job)
    _job = None


os.register_at_fork(after_in_child=_disown)
