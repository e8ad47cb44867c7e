"""Ways for a job of two PEs to end. The argument names one."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable

import numpy as np

import railyard

TIME_TO_ENTER_A_CALL = 1.0  # in seconds, on a busy machine

railyard.init()
me = railyard.my_pe()
flags = railyard.empty(2, "uint64")  # the allocation's line
np.from_dlpack(flags)[:] = 0
railyard.barrier()


def exits_unfinalized() -> None:
    if me == 0:
        time.sleep(0.3)  # PE 1 has long reached its end
        seen = np.ones(2, np.uint64)
        railyard.get(seen, flags, 1)
        assert not seen.any()


def exits_beside_a_waiting_thread() -> None:
    threading.Thread(target=railyard.wait_until, args=(flags[0], "==", 1), daemon=True).start()
    time.sleep(TIME_TO_ENTER_A_CALL)
    try:
        railyard.finalize()
    except railyard.Error as error:
        assert "another call" in str(error)
    else:
        raise AssertionError("finalize has ended a job that a thread is in")


def outlives_the_job() -> None:
    own, theirs = np.from_dlpack(railyard.empty(4, "int32")), railyard.peer(flags, 1 - me)
    own[:] = 7
    railyard.signal(flags[1], 5, 1 - me)
    railyard.finalize()
    railyard.init()
    np.from_dlpack(railyard.empty(1024, "int32"))[:] = 0
    assert theirs is not None and np.from_dlpack(theirs)[1] == 5
    railyard.all_reduce(own, own)
    assert (own == 14).all()


def forks() -> None:
    warnings.simplefilter("ignore")  # of fork beside threads
    if (child := os.fork()) == 0:
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
    railyard.barrier()


def raises_while_a_peer_waits() -> None:
    railyard.wait_until(flags[0], "==", 1 // me)


def exits_badly_while_a_peer_waits() -> None:
    sys.exit(3) if me == 0 else railyard.wait_until(flags[0], "==", 1)


def differs_in_size() -> None:
    array = np.zeros((me + 1) << 20, np.uint8)  # whole pieces of the staging buffer
    railyard.all_reduce(array, array)


def differs_in_place() -> None:
    railyard.all_reduce(flags[me], flags[me])


def interrupt(wait: Callable[[], object]) -> None:
    """The timer's thread runs only if the wait has released the GIL."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(TIME_TO_ENTER_A_CALL, os.kill, (os.getpid(), signal.SIGINT)).start()
        wait()
    except KeyboardInterrupt:
        return
    raise AssertionError("the wait has ended by itself")


def is_interrupted_in_a_signal() -> None:
    interrupt(lambda: railyard.wait_until(flags[0], "==", 1))
    railyard.barrier()


def is_interrupted_in_a_stream() -> None:
    stream = railyard.Stream()
    railyard.wait_until(flags[0], "==", 1, stream=stream)
    interrupt(stream.synchronize)
    railyard.signal(flags[0], 1, me)
    stream.synchronize()


def is_interrupted_in_a_collective() -> None:
    if me == 0:
        interrupt(lambda: railyard.all_reduce(flags, flags))
    for call in (lambda: railyard.wait_until(flags[0], "==", 1), railyard.finalize):
        try:
            call()
        except railyard.Error as error:
            assert "interrupted" in str(error) and (me == 0 or error.kind == "remote")
        else:
            raise AssertionError("the job has outlived half a collective")


def waits_for_nobody() -> None:
    railyard.wait_until(flags[1], "==", 1)  # the wait's line


globals()[sys.argv[1]]()
if me == 0:
    print("done", flush=True)
