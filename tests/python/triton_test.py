"""Triton links the bitcode for both vendors. No GPU is needed, and no kernel runs."""

import os
import re
import runpy
import sys
from pathlib import Path
from typing import Any

import pytest

import railyard

triton = pytest.importorskip("triton")
tl = triton.language

EXAMPLE = Path(__file__).parents[2] / "examples" / "triton_ring.py"
JOB_CONSTANT = "_ZL21railyard_rocshmem_job"  # which module_init looks up


@pytest.fixture(autouse=True)
def fresh_compiler(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")  # for ptxas


def assert_is_linked(kernel: Any) -> None:
    code = kernel.asm["llir"]
    assert not re.findall(r"^declare [^@]*@(?!llvm\.)\w+", code, re.MULTILINE)
    assert re.search(rf"^@{JOB_CONSTANT} = (dso_local )?addrspace\(4\) externally_initialized", code, re.MULTILINE)
    assert JOB_CONSTANT.encode() in kernel.kernel


@pytest.mark.parametrize("architecture", ["gfx942", "gfx950", "sm_90"])
def test_the_example_links(architecture: str) -> None:
    kernel = runpy.run_path(str(EXAMPLE))["compile_ring"](architecture, railyard.bitcode_path(architecture))
    assert_is_linked(kernel)
    if architecture.startswith("gfx"):
        assert f'"amdgcn-amd-amdhsa--{architecture}"' in kernel.asm["amdgcn"]
        assert ".amdhsa_uses_dynamic_stack 0" in kernel.asm["amdgcn"]
        assert ".amdhsa_private_segment_fixed_size 0" in kernel.asm["amdgcn"]


def test_pytorchs_calls_link(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("torch.utils._triton.has_triton", lambda: True)  # it asks for a GPU
    monkeypatch.setenv("NVSHMEM_LIB_DIR", str(Path(railyard.bitcode_path("sm_90")).parent))
    from torch.distributed._symmetric_memory import _nvshmem_triton as shmem

    @triton.jit
    def kernel(to: tl.tensor, source: tl.tensor, flag: tl.tensor, count: tl.tensor) -> None:
        shmem.get(to, source, count, shmem.n_pes() - shmem.my_pe() - 1)
        shmem.signal_op(flag.to(tl.int64), count, 9, 0)
        shmem.signal_wait_until(flag, 0, count)
        shmem.barrier_all()
        shmem.reduce(0, to, source, count, "sum")

    signature = {"to": "*bf16", "source": "*bf16", "flag": "*i64", "count": "i64"}
    assert_is_linked(
        triton.compile(
            triton.compiler.ASTSource(kernel, signature),
            triton.backends.compiler.GPUTarget("cuda", 90, 32),
            {"extern_libs": {"libnvshmem_device": shmem.NvshmemLibFinder.find_device_library()}},
        )
    )
