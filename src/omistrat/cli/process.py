"""Settings of the whole process. A command may change them; a library leaves them alone."""

import atexit
import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_REUSED_BYTES = 32 * 2**20
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def tune_process() -> None:
    """Spare the time that goes to managing threads and memory. Call it before importing NumPy."""
    # Commands give BLAS one thread, and any others would spin while they wait.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Arrow's own allocator keeps what reading has freed, which NumPy then cannot use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Each full collection walks the objects of every imported library, as does the one at exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Freed arrays serve the next ones, of any thread, and not by way of the system.
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_ARENA_MAX, 1)
        set_option(_M_MMAP_THRESHOLD, _REUSED_BYTES)
        set_option(_M_TRIM_THRESHOLD, 4 * _REUSED_BYTES)
