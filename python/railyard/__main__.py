"""Starts the `railyard` tool that the package holds."""

import os
import signal
import sys

from ._targets import PREFIX


def main() -> None:
    if sys.argv[1:2] == ["bench"]:
        print("railyard: the Python package has no benchmarks; install Railyard with CMake for them", file=sys.stderr)
        sys.exit(2)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    tool = str(PREFIX / "bin" / "railyard")
    os.execv(tool, [tool, *sys.argv[1:]])


if __name__ == "__main__":
    main()
