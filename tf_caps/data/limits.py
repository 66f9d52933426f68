"""How large an input may be. Each limit is checked before the memory is spent."""

from tf_caps.errors import UsageError

GIB = 2**30

MAX_PIXELS = 64_000_000  # in one image
MAX_ARRAY_BYTES = 2 * GIB  # an .npz or an IDX file, unpacked: these are read whole
MAX_ZIP_BYTES = 32 * GIB  # the images of a zip, unpacked: these are read one by one
MAX_FILE_BYTES = GIB // 2  # one image file, or one table, unpacked
MAX_TABLE_ROWS = 2**20  # as in a spreadsheet
MAX_TABLE_CELLS = 50_000_000


def check_array_bytes(name: str, size: int) -> None:
    """Refuses a file of arrays that unpacks to `size` bytes, if that is too much."""
    if size > MAX_ARRAY_BYTES:
        raise UsageError(
            f"{name} unpacks to {size / GIB:.1f} GiB, over the limit of "
            f"{MAX_ARRAY_BYTES / GIB:g} GiB. Save the images as files in a folder, which streams."
        )
