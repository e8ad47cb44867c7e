"""Each PE of a job with a heap of 8 MiB runs these, in the same order."""

import gc
import mmap
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest

import railyard

railyard.init()
me, pes = railyard.my_pe(), railyard.n_pes()
right, left = (me + 1) % pes, (me - 1) % pes
is_mapped = railyard.shared_team().n_pes() == pes


def zeros(shape: int | tuple[int, ...], dtype: Any) -> Any:
    array = np.from_dlpack(railyard.empty(shape, dtype))
    array[...] = 0
    railyard.barrier()
    return array


@pytest.fixture(params=["host", "stream"])
def stream(request: pytest.FixtureRequest) -> Iterator[railyard.Stream | None]:
    yield railyard.Stream() if request.param == "stream" else None


def finish(stream: railyard.Stream | None) -> None:
    if stream is not None:
        stream.synchronize()


def test_puts_gets_and_signals(stream: railyard.Stream | None) -> None:
    inbox, signals, copy = zeros((2, 5000), np.float32), railyard.empty(2, "uint64"), np.zeros(5000, np.float32)
    np.from_dlpack(signals)[:] = 0
    railyard.barrier()
    railyard.put_signal(inbox[0], np.full(5000, me + 1, np.float32), signals[0], 9, right, stream=stream)
    assert railyard.wait_until(signals[0], ">", 3, stream=stream) == (None if stream else 9)
    finish(stream)
    assert (inbox[0] == left + 1).all()

    railyard.put(inbox[1], np.arange(5000, dtype=np.float32) + me, right, stream=stream)
    railyard.quiet(stream=stream)
    railyard.get(copy, inbox[1], right, stream=stream)
    railyard.signal(signals[-1], 2, 0, op="add", stream=stream)
    railyard.barrier(stream=stream)
    finish(stream)
    assert (copy == np.arange(5000) + me).all()
    assert np.from_dlpack(signals)[1] == (2 * pes if me == 0 else 0)


def test_arrays_with_strides() -> None:
    table, signals, values = zeros((3, 4), "int16"), zeros(1, "int64"), np.arange(12, dtype=np.int16).reshape(4, 3)
    railyard.put_signal(table[:, ::2], values[1::2, ::-1].T, signals, 1, right)
    railyard.wait_until(signals, "==", 1)
    assert table.tolist() == [[5, 0, 11, 0], [4, 0, 10, 0], [3, 0, 9, 0]]
    railyard.barrier()
    copy = np.zeros((2, 3), np.int16)
    railyard.get(copy.T, table[:, ::2], right)
    assert copy.tolist() == [[5, 4, 3], [11, 10, 9]]
    railyard.all_reduce(copy[:, ::2], np.broadcast_to(np.int16(me + 1), (2, 2)), "max")
    assert copy.tolist() == [[pes, 4, pes], [pes, 10, pes]]


@pytest.mark.parametrize("make", [zeros, np.zeros])
def test_collectives_in_place(make: Callable[..., Any], stream: railyard.Stream | None) -> None:
    count = 100_003  # several pieces, the last one odd
    blocks, ramp = make((pes, count), np.int32), np.arange(count)
    blocks[me] = ramp + me
    railyard.all_gather(blocks, blocks[me], stream=stream)
    railyard.all_to_all(blocks, blocks, stream=stream)
    railyard.reduce_scatter(blocks[0], blocks, stream=stream)
    railyard.all_reduce(blocks[:0], blocks[:0], stream=stream)
    finish(stream)
    assert (blocks[0] == pes * ramp + sum(range(pes))).all() and (blocks[1:] == ramp + me).all()


def test_streams_take_turns_with_the_staging_buffer() -> None:
    streams, arrays = [railyard.Stream() for _ in range(3)], [np.full(200_000, i, np.int32) for i in range(3)]
    for stream, array in zip(streams, arrays, strict=True):
        railyard.all_reduce(array, array, stream=stream)
    for i, stream in enumerate(streams):
        stream.synchronize()
        assert (arrays[i] == i * pes).all()


def test_a_stream_keeps_its_arrays() -> None:
    stream, source = railyard.Stream(), np.ones(8, np.int8)
    watched = weakref.ref(source)
    railyard.put(zeros(8, "int8"), source, right, stream=stream)
    del source
    assert watched() is not None
    stream.synchronize()
    assert watched() is None


def test_views_of_peers_and_heap_bases() -> None:
    array = railyard.empty((2, 3), " Int64 ")
    assert (array.shape, array.dtype, array[1:].shape) == ((2, 3), "int64", (1, 3))
    view, bases = railyard.peer(array[1], right), np.from_dlpack(railyard.heap_bases())
    if not is_mapped:
        assert view is None and bases[right] == 0
        return
    assert view is not None and view.data_ptr() - bases[right] == array[1].data_ptr() - bases[me]
    np.from_dlpack(view)[:] = me
    railyard.barrier()
    assert (np.from_dlpack(array)[1] == left).all()


def test_memory_is_freed_once_no_pe_has_a_view() -> None:
    railyard.free_dropped()
    view = zeros(5 << 20, "uint8")[-1:] if me == 0 else zeros(5 << 20, "uint8").size
    with pytest.raises(railyard.Error, match=f"PE {me}: empty: the heap is full.*RAILYARD_HEAP_SIZE"):
        railyard.empty(5 << 20, "uint8")
    del view
    gc.disable()
    for _ in range(3):
        cycle: list[object] = [railyard.empty(5 << 20, "uint8")]
        cycle.append(cycle)
        del cycle
    gc.enable()


def test_registered_arrays() -> None:
    pages, source = np.frombuffer(mmap.mmap(-1, 1 << 16), np.uint8), np.full(1 << 16, me + 1, np.uint8)
    symmetric = railyard.register_symmetric(pages)
    with railyard.register(source):
        railyard.put(pages, source, right)
        with pytest.raises(railyard.Error, match="overlap"):
            railyard.register(source)
    railyard.register(source).close()
    railyard.barrier()
    assert (np.from_dlpack(symmetric) == left + 1).all()
    if is_mapped:
        view = railyard.peer(pages, right)
        del symmetric
        railyard.free_dropped()
        assert view is not None and (np.from_dlpack(view) == me + 1).all()
        with pytest.raises(railyard.Error, match="whole pages"):
            railyard.register_symmetric(source[:100])
    symmetric = view = None
    railyard.free_dropped()
    with pytest.raises(railyard.Error, match=r"put: the destination.* railyard\.empty"):
        railyard.put(pages, source, right)


def test_teams() -> None:
    last = railyard.world().split(pes - 1, 1, 1)
    assert bool(last) == (me == pes - 1)
    array = np.full(3, me + 1)
    if last:
        railyard.all_reduce(array, array, team=last)
        assert (array == pes).all() and last.translate(0, railyard.world()) == me
        last.destroy()
    with pytest.raises(railyard.Error, match=r"destroyed|not in the team"):
        railyard.all_reduce(array, array, team=last)
    row, column = railyard.world().split_2d(1)
    assert (row.n_pes(), column.my_pe()) == (1, me)
    railyard.barrier(team=column)


def test_refusals_name_the_cause() -> None:
    array, floats = zeros(4, "int64"), np.zeros(4, np.float32)
    frozen = np.broadcast_to(np.int64(0), 4)
    refusals: dict[str, Callable[[], object]] = {
        "'float8' is no dtype; pass one of bool, int8": lambda: railyard.empty(1, "float8"),
        "no array has the shape": lambda: railyard.empty((2, -1)),
        r"shape \(4294967296, 4294967296\)": lambda: railyard.empty((1 << 32, 1 << 32)),
        f"PE {me}: put: PE 7 is out of range": lambda: railyard.put(array, array, 7),
        r"different dtypes, \w+\d and float\d": lambda: railyard.put(array, floats, 0),
        "`to` has 4 elements and `source` has 3": lambda: railyard.get(array, array[:3], 0),
        f"`to` must have {pes} times as many": lambda: railyard.all_gather(array, array),
        "3 elements cannot be shared": lambda: railyard.all_to_all(array[:3], array[:3]),
        "overlap in part": lambda: railyard.all_reduce(array[1:], array[:3]),
        "read-only": lambda: railyard.all_reduce(frozen, array),
        "needs integers": lambda: railyard.all_reduce(floats, floats, "xor"),
        "the root is 9": lambda: railyard.broadcast(floats, floats, 9),
        "can be moved, but not reduced": lambda: railyard.all_reduce(*2 * [railyard.empty(1, "float8_e5m2")]),
        "not contiguous": lambda: railyard.put(array[:2], array[::2], 0, stream=railyard.Stream()),
        "one element": lambda: railyard.wait_until(array, "==", 0),
        "unsigned": lambda: railyard.signal(array[:1], -1, 0),
        "called twice": railyard.init,
    }
    for message, call in refusals.items():
        with pytest.raises(railyard.Error, match=message):
            call()
    with pytest.raises(TypeError, match="a list is no DLPack array"):
        railyard.all_reduce(array, [1, 2, 3, 4])
    railyard.module_init(0)
    railyard.barrier()
