"""Files that only their owner can read, and that are whole or absent after a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_auth_bridge.errors import FileError


def adopt(path: Path, like: Path | None = None) -> None:
    """Give what root made to the owner of its folder (or of `like`), so that the door's user can open it."""
    owner = (like or path.parent).stat()
    if os.geteuid() == 0 and path.lstat().st_uid != owner.st_uid:
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def make_folder(folder: Path) -> None:
    """Make a private folder, and any that are missing above it."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(mode=0o700, exist_ok=True)
        adopt(missing)


@contextmanager
def opened_folder(folder: Path) -> Iterator[int]:
    """A folder's descriptor, to lock or sync it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def drafting(path: Path, data: bytes = b"", *, like: Path | None = None) -> Iterator[Path]:
    """Yield a private draft that takes the place of `path` only if the block succeeds."""
    draft = path.parent / f".{path.name}.{os.urandom(4).hex()}.draft"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        adopt(draft, like)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    with opened_folder(path.parent) as folder:
        os.fsync(folder)


def write_private(path: Path, data: bytes, *, like: Path | None = None) -> None:
    """Put `data` in the place of `path` in one step."""
    with file_errors("write", path), drafting(path, data, like=like):
        pass


@contextmanager
def file_errors(verb: str, path: Path) -> Iterator[None]:
    """Turn an OSError into a FileError that says what could not be done."""
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Cannot {verb} {path}: {error.strerror}. Check the path, its permissions and its disk."
        ) from error
