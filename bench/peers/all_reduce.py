"""One of two ranks under torchrun. Times the in-place sum of ordinary CPU tensors, ours and then gloo's."""

import statistics
import sys
import time
from collections.abc import Callable

import torch
import torch.distributed as dist

import railyard

dist.init_process_group("gloo")
railyard.init()
all_reduces: dict[str, Callable[[torch.Tensor], object]] = {
    "ours": lambda tensor: railyard.all_reduce(tensor, tensor),
    "gloo": dist.all_reduce,
}


def microseconds(all_reduce: Callable[[torch.Tensor], object], tensor: torch.Tensor) -> float:
    """The median of five batches, each as long as its slowest rank's."""
    calls = min(max((4 << 20) // tensor.nbytes, 1), 15)  # float16 holds 2**15
    batches = torch.zeros(6, dtype=torch.float64)
    for batch in range(len(batches)):
        tensor.fill_(1)
        all_reduce(torch.zeros(1))
        began = time.perf_counter()
        for _ in range(calls):
            all_reduce(tensor)
        batches[batch] = (time.perf_counter() - began) / calls * 1e6
        if tensor[0] != 2**calls or tensor[-1] != 2**calls:
            sys.exit("the sum is wrong")
    dist.all_reduce(batches, dist.ReduceOp.MAX)
    return statistics.median(batches[1:].tolist())


for dtype in (torch.float32, torch.bfloat16, torch.float16):
    for kib in (4**step for step in range(9)):
        tensor = torch.empty((kib << 10) // dtype.itemsize, dtype=dtype)
        name = f"{str(dtype).removeprefix('torch.')}-{f'{kib}K' if kib < 1024 else f'{kib >> 10}M'}"
        times = [microseconds(all_reduce, tensor) for all_reduce in all_reduces.values()]
        if dist.get_rank() == 0:
            print(name, *times, "us")
dist.destroy_process_group()
