"""Save a recording where only its owner can read it, and never at the cost of another file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files.formats import own
from edge_auth_bridge.recording import Recording


def write_recording(path: str | PathLike[str], recording: Recording, *, overwrite: bool = False) -> None:
    """Write a file that `read_recording` reads with no options."""
    with new_private_file(path, overwrite=overwrite) as file:
        dump_recording(file, recording)


def dump_recording(file: BinaryIO, recording: Recording) -> None:
    file.writelines(line.encode() for line in own.to_lines(recording))


@contextmanager
def new_private_file(path: str | PathLike[str], *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Claim `path` with mode 0600 before the work that fills it. If the block fails, all is as it was."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            raise FileError(f"{target} is a folder or a device. Give the name of a file.")
        draft = target.with_name(f".{os.urandom(4).hex()}.draft") if overwrite else target
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            draft.replace(target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    except FileExistsError as error:
        raise FileError(f"{target} exists already. Choose another name, or add --force to replace it.") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FileError(f"Cannot write {target}: {error.strerror}. Check the folder and its disk.") from error
