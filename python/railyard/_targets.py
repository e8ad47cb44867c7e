"""Finds the package's files for a target, and loads its extension module."""

import ctypes
import importlib.machinery
import importlib.util
import os
import types
from pathlib import Path
from typing import TYPE_CHECKING

from ._errors import Error, choose

if TYPE_CHECKING:
    from . import _native as native
else:
    native = types.ModuleType("railyard._native")  # load() fills it

__all__ = ["PREFIX", "bitcode_path", "load", "native"]

PREFIX = Path(__file__).parent

# A process gets only one C++ library. A conda environment has a newer one than the system's, which its PyTorch and
# Triton need, and which Python finds but our modules would not.
ctypes.CDLL("libstdc++.so.6")

# For each GPU target: its driver's device file, and the variable that hides its GPUs when it is empty.
_DRIVERS = {"cuda": ("/dev/nvidiactl", "CUDA_VISIBLE_DEVICES"), "hip": ("/dev/kfd", "HIP_VISIBLE_DEVICES")}

_loaded: str | None = None


def _extension(target: str) -> Path:
    return PREFIX / f"_native_{target}{importlib.machinery.EXTENSION_SUFFIXES[0]}"


def _default_target() -> str:
    for target, (device, variable) in _DRIVERS.items():
        if _extension(target).exists() and os.path.exists(device) and os.environ.get(variable) not in ("", "-1"):
            return target
    return "cpu"


def load(wanted: str | None) -> str:
    """Returns the target's name. A process keeps the first target that it loads."""
    global _loaded
    built = {name: name for name in ("cpu", *_DRIVERS) if _extension(name).exists()}
    if not built:
        raise Error(f"init: {PREFIX} holds no compiled module for this Python; install the package with pip", "system")
    target = choose("init", "target of this build", wanted or _loaded or _default_target(), built)
    if _loaded is None:
        loader = importlib.machinery.ExtensionFileLoader(native.__name__, str(_extension(target)))
        try:
            module = importlib.util.module_from_spec(
                importlib.machinery.ModuleSpec(loader.name, loader, origin=loader.path)
            )
            loader.exec_module(module)
        except ImportError as error:
            raise Error(
                f"init: cannot load the {target} target: {error}; install that, or pass another", "system"
            ) from None
        vars(native).update(vars(module))
        _loaded = target
    if target != _loaded:
        raise Error(f"init: this process has loaded the {_loaded} target; start another one for {target}")
    return target


def bitcode_path(arch: str) -> str:
    """The file of the device library for an architecture such as "gfx942" or "sm_90". It needs no job."""
    files = sorted((PREFIX / "lib" / "railyard").glob("railyard-*.bc"))
    if not files:
        raise Error("bitcode_path: this build has no bitcode; install the package again where clang can make it")
    built = {file.stem.removeprefix("railyard-"): str(file) for file in files}
    return choose("bitcode_path", "architecture of this build", str(arch).partition(":")[0], built)
