"""Each PE sends numbers to the next from a Triton kernel, and adds up those that it receives.

railyard run -n 2 python triton_ring.py    # on AMD or NVIDIA GPUs
python triton_ring.py gfx942 sm_90         # only compiles and links, with no GPU
"""

import sys
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel

import railyard

COUNT = 1024
CMP_EQ = tl.constexpr(0)
SIGNAL_SET = tl.constexpr(9)


@tl.core.extern
def call(name: tl.constexpr, *arguments: Any, _semantic: Any = None) -> tl.tensor:
    """Every thread of the block calls the C function. Pass addresses and sizes as int64."""
    values = [_semantic.to_tensor(argument) for argument in arguments]
    signature = {tuple(value.dtype for value in values): (name.value, tl.int32)}
    return tl.core.extern_elementwise("", "", values, signature, is_pure=False, _semantic=_semantic)


@triton.jit
def ring(inbox: tl.tensor, outbox: tl.tensor, arrived: tl.tensor, total: tl.tensor, count: tl.constexpr) -> None:
    me = call("nvshmem_my_pe")
    following = (me + 1) % call("nvshmem_n_pes")
    indices = tl.arange(0, count)
    tl.store(outbox + indices, indices + me)

    size, one, flag = tl.cast(4 * count, tl.int64), tl.cast(1, tl.int64), arrived.to(tl.int64)
    call(
        "nvshmemx_putmem_signal_block", inbox.to(tl.int64), outbox.to(tl.int64), size, flag, one, SIGNAL_SET, following
    )
    call("nvshmem_uint64_wait_until", flag, CMP_EQ, one)
    tl.store(total, tl.sum(tl.load(inbox + indices)))


def compile_ring(architecture: str, bitcode: str) -> CompiledKernel:
    if architecture.startswith("sm_"):
        target = GPUTarget("cuda", int(architecture.removeprefix("sm_")), 32)
    else:
        target = GPUTarget("hip", architecture, 64)
    signature = {"inbox": "*i32", "outbox": "*i32", "arrived": "*i64", "total": "*i32", "count": "constexpr"}
    # For AMD GPUs, Triton links a library only if its key is part of the name of a function that the kernel calls.
    return triton.compile(ASTSource(ring, signature, {"count": COUNT}), target, {"extern_libs": {"shmem": bitcode}})


def run() -> int:
    import torch

    railyard.init()
    me, pes = railyard.my_pe(), railyard.n_pes()
    inbox, outbox, total = (torch.from_dlpack(railyard.empty((size,), "int32")) for size in (COUNT, COUNT, 1))
    arrived = torch.from_dlpack(railyard.empty((1,), "int64")).zero_()
    torch.cuda.synchronize()
    railyard.barrier()

    target = triton.runtime.driver.active.get_current_target()
    architecture = f"sm_{target.arch}" if target.backend == "cuda" else target.arch
    kernel = compile_ring(architecture, str(railyard.bitcode_path(architecture)))
    launch = kernel[(1, 1, 1)]  # loads the module
    railyard.module_init(kernel.module)
    launch(inbox, outbox, arrived, total, COUNT)

    expected = sum(range(COUNT)) + COUNT * ((me - 1) % pes)
    received = int(total.item())
    print(f"PE {me} of {pes} received a sum of {received}, and expected {expected}")
    railyard.finalize()
    return int(received != expected)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(run())
    for name in sys.argv[1:]:
        print(f"{name}: {len(compile_ring(name, str(railyard.bitcode_path(name))).kernel)} bytes of linked code")
