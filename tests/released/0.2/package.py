"""Each call of the Python package, with the names of its arguments."""

import json
import mmap
from pathlib import Path

import numpy as np

import railyard
from railyard.planner import Plan


def zeros(shape, dtype):
    array = np.from_dlpack(railyard.empty(shape=shape, dtype=dtype))
    array[...] = 0
    railyard.barrier()
    return array


def finish(stream):
    if stream is not None:
        railyard.synchronize(stream=stream)


def use_transfers(stream):
    inbox, signals, mine = zeros((3, 2), "int32"), zeros(2, np.uint64), np.full(2, me, np.int32)
    railyard.put(to=inbox[0], source=mine, pe=right, stream=stream)
    railyard.fence()
    railyard.quiet(stream=stream)
    railyard.put_signal(to=inbox[1], source=mine, signal=signals[:1], value=2, pe=right, op="set", stream=stream)
    railyard.signal(signal=signals[1:], value=3, pe=right, op="add", stream=stream)
    railyard.wait_until(signal=signals[:1], compare=">=", value=2, stream=stream)
    railyard.barrier(team=railyard.world(), stream=stream)
    railyard.get(to=inbox[2], source=inbox[0], pe=right, stream=stream)
    finish(stream)
    assert inbox[:, 0].tolist() == [left, left, me] and railyard.wait_until(signals[1:], "==", 3) == 3


def use_collectives(stream):
    source, to = np.full(4, me, np.float32), np.zeros((5, 4), np.float32)
    where = {"team": railyard.world(), "stream": stream}
    railyard.all_reduce(to=to[0], source=source, op="sum", **where)
    railyard.reduce_scatter(to=to[1, 3:], source=source, op="max", **where)
    railyard.all_gather(to=to[2], source=source[:1], **where)
    railyard.all_to_all(to=to[3], source=source, **where)
    railyard.broadcast(to=to[4], source=source, root=2, **where)
    finish(stream)
    assert to[:, 3].tolist() == [6, 3, 3, 3, 2]


def use_teams():
    odd = railyard.world().split(start=1, stride=2, size=2)
    assert isinstance(odd, railyard.Team) and bool(odd) == (me % 2 == 1)
    if odd:
        assert (odd.my_pe(), odd.n_pes(), odd.translate(member=1, other=railyard.world())) == (me // 2, 2, 3)
        odd.destroy()
    row, column = railyard.world().split_2d(row_length=2)
    assert (row.my_pe(), column.my_pe()) == (me % 2, me // 2) and railyard.shared_team().n_pes() >= 2


def use_memory():
    array = railyard.empty((2, 3), "bfloat16")
    assert isinstance(array, railyard.Array)
    assert (array.shape, array.dtype, array[1].shape) == ((2, 3), "bfloat16", (3,))
    assert railyard.peer(array=array, pe=me).data_ptr() == array.data_ptr() >= np.from_dlpack(railyard.heap_bases())[me]
    pages, source = np.frombuffer(mmap.mmap(-1, 1 << 16), np.uint8), np.full(1 << 16, me, np.uint8)
    symmetric = railyard.register_symmetric(array=pages)
    with railyard.register(array=source) as registration:
        assert isinstance(registration, railyard.Registration)
        railyard.put(symmetric, source, right)
    railyard.register(source).close()
    railyard.barrier()
    assert pages[-1] == left
    del array, symmetric
    railyard.free_dropped()


def use_the_planner():
    plan = Plan(Path(__file__).with_name("snapshot.json"), nodes=2, pes=2, settings={"RAILYARD_CROSS_RAIL": "1"})
    printed = json.loads(plan.json(pe=0))
    rail, route = plan.rails(pe=0)[0], plan.route(source=0, to=2)
    assert plan.pe_count() == 4 and (route.via, route.path) == ("verbs", "NET") and route.why
    assert all(getattr(rail, key) == printed["pes"][0]["rails"][0][key] for key in ("nic", "port", "path", "gdr"))
    saved = next(each for each in printed["routes"] if each["to"] == 2)["rails"][0]
    keys = ("nic", "port", "gid_index", "peer_nic", "peer_port", "peer_gid_index")
    assert all(getattr(route.rails[0], key) == saved[key] for key in keys)
    assert rail.nic in plan.explain(source=0, to=2) and rail.nic in plan.settings_for(library="nccl", pe=0)
    assert json.loads(plan.topology(machine=0, format="json"))["railyard"] == 1


railyard.init(group=None, target="cpu")
me = railyard.my_pe()
left, right = (me + 3) % 4, (me + 1) % 4
assert (railyard.n_pes(), railyard.target()) == (4, "cpu") and railyard.SupportsDLPack
railyard.module_init(handle=0)
own = railyard.Stream()
for each in (None, own, own.handle):
    use_transfers(each)
    use_collectives(each)
own.synchronize()
use_teams()
use_memory()
use_the_planner()
railyard.finalize()

try:
    railyard.bitcode_path(arch="none")
except railyard.Error as error:
    assert error.kind == "usage"
else:
    raise AssertionError("no such architecture")
