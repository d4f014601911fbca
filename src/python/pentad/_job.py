"""This process as one of a job's."""

import atexit
import functools
import os
import signal
import sys
import threading

from pentad import _core


def show_packages() -> None:
    """Lets the library find the XLA plugins of an environment that has not been activated."""
    if sys.prefix != sys.base_prefix:
        os.environ.setdefault("VIRTUAL_ENV", sys.prefix)


def _leave() -> None:
    error = getattr(sys, "last_value", None)
    if error is None:
        # Python does not tell its exit handlers the status.
        _core.finish_job_at_exit()
        return
    sys.stdout.flush()
    os._exit(_core.fail_job(f"{type(error).__name__}: {error}"))


@functools.cache
def stay_to_the_end() -> None:
    """Makes the processes of a job end together, and stop in order when the launcher asks."""
    if _core.process_count() == 1:
        return
    atexit.register(_leave)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGUSR1, signal.default_int_handler)


def process_count() -> int:
    """How many processes `pentad launch` has started: 1 without it."""
    stay_to_the_end()
    return _core.process_count()


def process_index() -> int:
    """This one's number, from 0."""
    stay_to_the_end()
    return _core.process_index()
