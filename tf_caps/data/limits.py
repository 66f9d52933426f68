"""How large an input may be. Each limit is checked before the memory is spent."""

import contextlib
from pathlib import Path

import psutil

from tf_caps.errors import UsageError

GIB = 2**30

MAX_PIXELS = 210_000_000  # in one image; phones write up to 200 million
MAX_ARRAY_BYTES = 2 * GIB  # an .npz or an IDX file, unpacked: these are read whole
MAX_ZIP_BYTES = 32 * GIB  # the images of a zip, unpacked: these are read one by one
MAX_FILE_BYTES = GIB // 2  # one image file, or one table, unpacked
MAX_TABLE_ROWS = 2**20  # as in a spreadsheet
MAX_TABLE_CELLS = 50_000_000


def check_pixels(width: int, height: int) -> None:
    """Raises the reason why a picture of this size is not read, if there is one."""
    if width * height > MAX_PIXELS:
        raise UsageError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def check_array_bytes(name: str, size: int) -> None:
    """Refuses a file of arrays that unpacks to `size` bytes, if that is too much."""
    if size > MAX_ARRAY_BYTES:
        raise UsageError(
            f"{name} unpacks to {size / GIB:.1f} GiB, over the limit of "
            f"{MAX_ARRAY_BYTES / GIB:g} GiB. Save the images as files in a folder, which streams."
        )


def memory() -> int:
    """The bytes that this process could still get, at best."""
    process, caps = psutil.Process(), [psutil.virtual_memory().total + psutil.swap_memory().total]
    with contextlib.suppress(OSError, ValueError):  # that of a Linux container
        caps.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, spent in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (cap := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                caps.append(cap - spent)
    return min(caps)


def require_memory(size: float, what: str, fix: str) -> None:
    """Refuses `what`, if the `size` in bytes that it needs at the least cannot be had."""
    if size > (available := memory()):
        raise too_large(size, available, what, fix)


def too_large(size: float, available: float, what: str, fix: str) -> UsageError:
    return UsageError(
        f"{what} needs at least {size / GIB:,.1f} GiB of memory, and "
        f"{available / GIB:.1f} GiB can be had. {fix}"
    )
