"""Where the store, its device secret and its anchor are."""

import hashlib
import os
from pathlib import Path

from edge_auth.errors import StoreError

SYSTEM_HOME = Path("/var/lib/edge-auth")
SYSTEM_STORE = SYSTEM_HOME / "store"
SECRET_VARIABLE = "EDGE_AUTH_SECRET"
CREDENTIAL = "edge-auth.secret"
DATABASE_FILE = "store.db"
DEVICE_KEY_FILE = "device.pub"

NO_ACCESS = "Check that its disk is writable, and use sudo if it belongs to the door."


def user_store() -> Path:
    """The store of a user who has set up no door."""
    from platformdirs import user_data_path

    return user_data_path("edge-auth") / "store"


def store_folder(given: Path | str | None = None) -> Path:
    """The store that was named, else the door's once a door is set up, else the user's own."""
    if named := given or os.environ.get("EDGE_AUTH_STORE"):
        return Path(os.path.realpath(Path(named).expanduser()))
    return SYSTEM_STORE if SYSTEM_HOME.exists() else user_store()


def store_exists(folder: Path) -> bool:
    """Raises StoreError if the folder is closed to this user, who must not be told that nobody is enrolled."""
    try:
        (folder / DATABASE_FILE).lstat()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise StoreError(f"Cannot open the store {folder}: {error.strerror}. {NO_ACCESS}") from error
    return True


class Watch:
    """Tells cheaply whether a file may have changed, for a service that looks several times a second."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._seen: list[object] = [None, None]

    def has_changed(self) -> bool:
        """True twice for each change, since a second one within the file system's tick leaves the same time."""
        try:
            status = self._path.stat()
            mark: object = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        except OSError as error:
            mark = error.errno
        earlier, self._seen = self._seen, [self._seen[1], mark]
        return earlier != [mark, mark]


def secret_file(folder: Path) -> Path:
    """By default beside the store and not in it, so that a copy of the store reveals nothing."""
    if named := os.environ.get(SECRET_VARIABLE):
        return Path(named)
    if (credentials := os.environ.get("CREDENTIALS_DIRECTORY")) and Path(credentials, CREDENTIAL).exists():
        return Path(credentials, CREDENTIAL)
    return folder.parent / f"{folder.name}.secret"


def anchor_files(folder: Path) -> list[Path]:
    """One beside the store, and a second beside a secret that EDGE_AUTH_SECRET puts elsewhere.

    The first is the one that the sandboxed service and the commands can all write, also where the service gets the
    secret as a read-only credential. The second is named after the store, as several stores can share a secret.
    """
    files = [folder.parent / f"{folder.name}.anchor"]
    if named := os.environ.get(SECRET_VARIABLE):
        files.append(Path(f"{named}.anchor-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]}"))
    return files
