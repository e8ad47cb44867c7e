"""One rank under torchrun. Each collective must give what gloo gives."""

import itertools
import sys
from typing import Any

import torch
import torch.distributed as dist

import railyard

route, start = sys.argv[1:]
dist.init_process_group("gloo")
railyard.init(dist.group.WORLD if start == "group" else None)
me, pes = railyard.my_pe(), railyard.n_pes()
assert (me, pes) == (dist.get_rank(), dist.get_world_size())
assert railyard.shared_team().n_pes() == (pes if route == "direct" else 1)
torch.manual_seed(me)

Op = dist.ReduceOp
OPS: dict[Any, Any] = {"sum": Op.SUM, "product": Op.PRODUCT, "min": Op.MIN, "max": Op.MAX}
BITWISE: dict[Any, Any] = {"and": Op.BAND, "or": Op.BOR, "xor": Op.BXOR}
INTEGERS = [torch.int8, torch.uint8, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def sample(count: int, dtype: torch.dtype) -> torch.Tensor:
    """Floats get small whole numbers, so that no order of the operands rounds. Integers overflow."""
    return torch.randint(*((-5, 6) if dtype.is_floating_point else (-128, 128)), (count,)).to(dtype)


def placed(tensor: torch.Tensor, is_symmetric: bool) -> torch.Tensor:
    if not is_symmetric:
        return tensor.clone()
    return torch.from_dlpack(railyard.empty(tensor.shape, tensor.dtype)).copy_(tensor)


def check(call: Any, source: torch.Tensor, expected: torch.Tensor, *arguments: Any, team: Any = None) -> None:
    for is_symmetric, stream in itertools.product([False, True] if team is None else [False], [None, STREAM]):
        to, origin = placed(torch.full_like(expected, 99), is_symmetric), placed(source, is_symmetric)
        call(to, origin, *arguments, team=team, stream=stream)
        STREAM.synchronize()
        assert torch.equal(to, expected), (call.__name__, source.dtype, arguments, is_symmetric, stream)
        assert torch.equal(origin, source)


def reduced(source: torch.Tensor, op: Any = Op.SUM, group: Any = None) -> torch.Tensor:
    result = source.clone()
    dist.all_reduce(result, op, group)
    return result


STREAM = railyard.Stream()

for dtype in INTEGERS + FLOATS:
    for name, op in (OPS | BITWISE if dtype in INTEGERS else OPS).items():
        source = sample(333, dtype)
        check(railyard.all_reduce, source, reduced(source, op), name)
for source in (torch.rand(333) < 0.3, torch.view_as_complex(sample(666, torch.float32).view(-1, 2))):
    check(railyard.all_reduce, source, reduced(source))

for count, dtype in [(1, torch.float64), (1001, torch.bfloat16), (150_001, torch.float32)]:
    one, each = sample(count, dtype), sample(pes * count, dtype)
    check(railyard.all_reduce, each, reduced(each))
    check(railyard.reduce_scatter, each, reduced(each).view(pes, -1)[me])
    parts = [torch.empty_like(one) for _ in range(pes)]
    dist.all_gather(parts, one)
    check(railyard.all_gather, one, torch.cat(parts))
    expected = torch.empty_like(each)
    dist.all_to_all_single(expected, each)
    check(railyard.all_to_all, each, expected)
    expected = one.clone()
    dist.broadcast(expected, pes - 1)
    check(railyard.broadcast, one, expected, pes - 1)

# A transposed parameter, whose sums round: all ranks must still get the same bits.
weight = torch.nn.Parameter(torch.randn(300, 500))
expected = reduced(weight.detach())
railyard.all_reduce(weight.T, weight.T)
torch.testing.assert_close(weight.detach(), expected)
assert torch.equal(weight, reduced(weight.detach(), Op.MAX))

for dtype in (torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz):
    inbox = torch.from_dlpack(railyard.empty(8, dtype))
    railyard.put(inbox, torch.full((8,), me + 1.0).to(dtype), (me + 1) % pes)
    railyard.barrier()
    assert inbox.dtype == dtype and (inbox.float() == (me - 1) % pes + 1).all()

evens, group = railyard.world().split(0, 2, (pes + 1) // 2), dist.new_group(range(0, pes, 2))
if evens:
    source = sample(1001, torch.int32)
    check(railyard.all_reduce, source, reduced(source, group=group), team=evens)
railyard.finalize()

if evens:
    railyard.init(group)
    assert railyard.my_pe() == me // 2
    STREAM = railyard.Stream()
    check(railyard.all_reduce, source, reduced(source, group=group))
dist.barrier()
dist.destroy_process_group()
if me == 0:
    print("equal")
