"""A glibc setting that speeds up frameworks which allocate their activations anew each step."""

import ctypes
import platform

M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4


def keep_freed_memory() -> None:
    """Stops glibc from handing large blocks back, only to page-fault them in on the next step.

    On a 2-core Ice Lake this took PyTorch's tutorial step from 0.57 to 0.54 s, and its peak memory
    from 1,263 to 1,425 MiB.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
