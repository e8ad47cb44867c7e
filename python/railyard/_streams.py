"""Streams, and the order between a call and the earlier work on its arrays."""

from typing import Any, Protocol, Union

from ._array import SupportsDLPack, capsule_of
from ._errors import Error
from ._job import Job, current
from ._targets import native


class _TorchStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...


AnyStream = Union["Stream", _TorchStream, int]


class Stream:
    """A stream of the job's target. It keeps the arrays of its calls alive until it is synchronized."""

    __module__ = "railyard"

    def __init__(self) -> None:
        self._job = current("Stream").native
        self._stream = native.create_stream()

    @property
    def handle(self) -> int:
        """The hipStream_t or cudaStream_t."""
        if self._job.has_ended():
            raise Error("the stream has ended with its job; make a new one")
        return self._stream.handle()

    def synchronize(self) -> None:
        synchronize(self)


def handle_of(call: str, stream: Any) -> int:
    handle = stream.handle if isinstance(stream, Stream) else getattr(stream, "cuda_stream", stream)
    if not isinstance(handle, int) or isinstance(handle, bool) or not 0 <= handle < 1 << 64:
        raise TypeError(f"{call}: {stream!r} is no stream; pass a railyard.Stream, a torch.cuda.Stream or a handle")
    return handle


def synchronize(stream: AnyStream) -> None:
    """Waits for a stream's work. It is no quiet(): puts may still be in flight."""
    job = current("synchronize")
    handle = handle_of("synchronize", stream)
    own = stream if isinstance(stream, Stream) else None
    kept = job.pending.pop(own, []) if own else []
    try:
        job.native.synchronize(handle)
    except BaseException:
        if own:
            job.pending.setdefault(own, []).extend(kept)
        raise


def operands(
    call: str, job: Job, stream: AnyStream | None, *arrays: SupportsDLPack, signal: SupportsDLPack | None = None
) -> tuple[int | None, list[object]]:
    """The stream's handle, and a capsule for each array and the signal. The call follows the arrays' earlier work."""
    handle = None if stream is None else handle_of(call, stream)
    if job.handover is None:
        capsules = [capsule_of(call, array) for array in arrays]
    else:
        consumer = job.handover.handle() if handle is None else handle
        if consumer == 0 and job.target == "cuda":
            consumer = 1  # DLPack's name for the default stream
        on_gpu = [hasattr(array, "__dlpack__") and array.__dlpack_device__()[0] == job.device[0] for array in arrays]
        capsules = [
            capsule_of(call, array, consumer if gpu else None) for array, gpu in zip(arrays, on_gpu, strict=True)
        ]
        if handle is None and any(on_gpu):
            job.native.synchronize(consumer)
    if signal is not None:
        capsules.append(capsule_of(call, signal))
    if isinstance(stream, Stream):
        job.pending.setdefault(stream, []).append((arrays, signal))
    return handle, capsules
