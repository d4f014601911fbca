"""The `pentad` command, which is a program inside this package."""

import os
import signal
import sys
from pathlib import Path

from pentad._job import show_packages


def main() -> None:
    program = Path(__file__).resolve().parent / "bin" / "pentad"
    show_packages()
    # Python ignores these, which the program would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
