"""Starts jobs of the installed package."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import railyard
from railyard.planner import Plan

HERE = Path(__file__).parent
TOOL = [sys.executable, "-m", "railyard"]
ROUTES = {"direct": {}, "tcp": {"RAILYARD_TRANSPORTS": "fabric"}}

# torchrun's store listens on every address, so it gets a network that has only loopback.
OWN_NETWORK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def environment(**variables: str) -> dict[str, str]:
    return {**os.environ, "RAILYARD_IFACE": "lo", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", **variables}


def run(*command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["timeout", "240", *command], env=environment(**variables), capture_output=True, text=True)


def scenario(name: str, pes: int = 2, **variables: str) -> subprocess.CompletedProcess[str]:
    return run(*TOOL, "run", "-n", str(pes), sys.executable, HERE / "scenarios.py", name, **variables)


def needs_own_network() -> None:
    if (probe := run(*OWN_NETWORK, "true")).returncode != 0:
        pytest.skip(f"no network namespace can be made here: {probe.stderr}")


def test_the_package_is_installed_and_typed() -> None:
    folder = Path(railyard.__file__).parent
    assert HERE.parents[1] not in folder.parents
    assert all((folder / name).exists() for name in ("py.typed", "_native.pyi", "include/railyard/railyard.h"))
    assert (
        run(sys.executable, "-c", "import sys, railyard; railyard.init(); sys.exit('torch' in sys.modules)").returncode
        == 0
    )


@pytest.mark.parametrize(("route", "start"), [("direct", "launcher"), ("tcp", "group")])
def test_collectives_equal_gloos_under_torchrun(route: str, start: str) -> None:
    needs_own_network()
    torchrun = [Path(sys.executable).with_name("torchrun"), "--nproc-per-node=3", "--master-addr=127.0.0.1"]
    job = run(*OWN_NETWORK, *torchrun, HERE / "beside_gloo.py", route, start, **ROUTES[route])
    assert (job.returncode, job.stdout) == (0, "equal\n"), job.stderr


@pytest.mark.parametrize("route", ROUTES)
def test_each_call(route: str) -> None:
    cases = [sys.executable, "-m", "pytest", "-qx", "--tb=short", HERE / "pe_cases.py"]
    job = run(*TOOL, "run", "-n", "2", *cases, RAILYARD_HEAP_SIZE="8M", **ROUTES[route])
    assert job.returncode == 0, job.stdout + job.stderr


@pytest.mark.parametrize("hosts", ["1", "2"])
@pytest.mark.parametrize("release", ["0.2"])
def test_a_program_of_each_release(release: str, hosts: str) -> None:
    program = HERE.parent / "released" / release / "package.py"
    job = run(*TOOL, "run", "-n", "4", "--pretend-hosts", hosts, sys.executable, program)
    assert job.returncode == 0, job.stderr


@pytest.mark.parametrize("name", ["exits_unfinalized", "exits_beside_a_waiting_thread", "outlives_the_job", "forks"])
def test_a_clean_end(name: str) -> None:
    job = scenario(name)
    assert (job.returncode, job.stdout, job.stderr) == (0, "done\n", "")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("raises_while_a_peer_waits", "ZeroDivisionError"),
        ("exits_badly_while_a_peer_waits", "status 3"),
        ("differs_in_size", "all_reduce: PE"),
        ("differs_in_place", "place in the heap"),
    ],
)
def test_a_failure_ends_the_job(name: str, message: str) -> None:
    job = scenario(name)
    assert job.returncode == 1
    assert message in job.stderr


def test_a_deadlock_report_gives_the_programs_lines() -> None:
    report = scenario("waits_for_nobody", RAILYARD_TIMEOUT="8", RAILYARD_ABORT_ON_TIMEOUT="1").stderr
    lines = (HERE / "scenarios.py").read_text().splitlines()
    for label, mark in (("called from", "the wait's line"), ("made in", "the allocation's line")):
        number = next(number for number, line in enumerate(lines, 1) if line.endswith(mark))
        assert f"{label} scenarios.py:{number}" in report


@pytest.mark.parametrize(("wait", "status"), [("signal", 0), ("stream", 0), ("collective", 1)])
def test_ctrl_c_ends_a_wait(wait: str, status: int) -> None:
    job = scenario(f"is_interrupted_in_a_{wait}")
    assert (job.returncode, job.stdout) == (status, "done\n") and "Traceback" not in job.stderr, job.stderr


@pytest.mark.parametrize("rank", ["0", "1"])
def test_ctrl_c_ends_an_init_that_lacks_a_peer(rank: str) -> None:
    needs_own_network()
    program = (
        "import signal as s, railyard; s.signal(s.SIGINT, s.default_int_handler); print(flush=True); railyard.init()"
    )
    variables = environment(
        RANK=rank, WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT="29500", RAILYARD_TIMEOUT="200"
    )
    with subprocess.Popen([*OWN_NETWORK, sys.executable, "-c", program], env=variables, stdout=subprocess.PIPE) as pe:
        assert pe.stdout is not None and pe.stdout.readline() == b"\n"
        time.sleep(0.5)
        pe.send_signal(signal.SIGINT)
        assert pe.wait(100) == -signal.SIGINT


def test_calls_outside_a_job_name_the_remedy() -> None:
    with pytest.raises(railyard.Error, match=r"empty: no job runs .* railyard.init\(\)"):
        railyard.empty(1)
    with pytest.raises(railyard.Error, match="'tpu' is no target of this build; pass one of cpu"):
        railyard.init(target="tpu")
    with pytest.raises(railyard.Error, match="bitcode_path"):
        railyard.bitcode_path("../gfx0")


@pytest.mark.parametrize("target", ["hip", "cuda"])
def test_a_gpu_target_loads_and_looks_for_a_gpu(target: str) -> None:
    if not list(Path(railyard.__file__).parent.glob(f"_native_{target}.*")):
        pytest.skip(f"this build has no {target} target")
    program = f"import railyard; railyard.init(target=' {target.upper()}')"
    job = run(sys.executable, "-c", program, CUDA_VISIBLE_DEVICES="-1", HIP_VISIBLE_DEVICES="-1")
    assert "railyard.Error: PE 0: init: cannot find a GPU" in job.stderr and 'target="cpu"' in job.stderr


def test_the_planner_agrees_with_the_tool() -> None:
    machine = HERE.parents[1] / "examples/machines/eight-gpus.json"
    plan = Plan(machine, nodes=2, settings={})
    printed = json.loads(run(*TOOL, "plan", "--input", machine, "--nodes", "2", "--format", "json").stdout)
    assert json.loads(plan.json())["pes"] == printed["pes"]
    assert plan.pe_count() == 16
    assert plan.rails(3)[0].nic == printed["pes"][3]["rails"][0]["nic"] == plan.route(3, 11).rails[0].nic
    assert plan.route(0, 1).via == "p2p"
    with pytest.raises(railyard.Error, match="no-such-file"):
        Plan("no-such-file")
