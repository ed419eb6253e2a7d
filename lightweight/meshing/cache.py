"""Finished meshes, kept so that the same part and settings give the same mesh at once."""

import hashlib
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from lightweight import __version__
from lightweight._common import machine
from lightweight._common.files import atomic
from lightweight.meshing.meshed import Meshed, pack, unpack

LIMIT = 500e6  # bytes; the meshes used longest ago go first
REVISION = 6  # raise it when the same input comes to give another mesh or skin
log = logging.getLogger(__name__)
_temporary: ContextVar[Path | None] = ContextVar("temporary mesh cache", default=None)


def path_for(job: Mapping[str, Any]) -> Path:
    """The file for this content, these settings and this version of the product."""
    digest = hashlib.sha256(f"{__version__} {REVISION}".encode())
    for name, value in sorted(job.items()):
        array = np.asarray(value)
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    folder = _temporary.get() or machine.cache_folder()
    return folder / "meshes" / f"{digest.hexdigest()}.mesh.npz"


@contextmanager
def scratch_cache() -> Iterator[Path]:
    """Use an empty cache in this block, so that meshing is timed in full and evicts nothing."""
    with TemporaryDirectory(prefix="lightweight-", ignore_cleanup_errors=True) as name:
        token = _temporary.set(Path(name))
        try:
            yield Path(name)
        finally:
            _temporary.reset(token)


def load(path: Path) -> Meshed | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            meshed = unpack(arrays)
    except Exception:  # missing, or damaged in any of the ways that an archive can be
        return None
    with suppress(OSError):
        os.utime(path)
    return meshed


def store(path: Path, meshed: Meshed) -> None:
    try:
        with atomic(path) as scratch:
            np.savez(scratch, **pack(meshed))
        kept = [(file.stat(), file) for file in path.parent.glob("*.mesh.npz")]
        total = 0
        for status, file in sorted(kept, key=lambda item: -item[0].st_mtime):
            if total + status.st_size > LIMIT:
                file.unlink(missing_ok=True)
            else:
                total += status.st_size
    except OSError as error:
        log.info("The mesh cache was not updated: %s", error)
