"""A name for a finished row that changes with anything that could change its scores."""

import hashlib
from pathlib import Path

import tf_caps
from tf_caps.ops.build import SOURCES
from tf_caps.runs.record import Record

_CODE = (Path(tf_caps.__file__).parent, Path(__file__).parent, SOURCES)


def fingerprint(record: Record, *request: object) -> str:
    """Of the record with its library versions, the `request`, our code and the data's files."""
    digest = hashlib.sha256(repr((record.to_json(), request)).encode())
    for folder in _CODE:
        for file in sorted(folder.rglob("*")):
            if file.suffix in (".py", ".h", ".cc", ".cu"):
                digest.update(file.read_bytes())
    paths = (Path(path) for key in record.config.paths if (path := getattr(record.config, key)))
    for file in sorted(file for path in paths for file in (path, *path.rglob("*"))):
        if file.is_file():
            digest.update(repr((file, file.stat().st_size, file.stat().st_mtime_ns)).encode())
    return digest.hexdigest()[:16]
