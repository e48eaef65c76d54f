"""Where the store and its device secret are."""

import os
from pathlib import Path

SYSTEM_HOME = Path("/var/lib/edge-auth")
SYSTEM_STORE = SYSTEM_HOME / "store"
SECRET_VARIABLE = "EDGE_AUTH_SECRET"
CREDENTIAL = "edge-auth.secret"


def user_store() -> Path:
    from platformdirs import user_data_path

    return user_data_path("edge-auth") / "store"


def store_folder(given: Path | str | None = None) -> Path:
    """The store that was named, else the door's once a door is set up, else the user's own."""
    if named := given or os.environ.get("EDGE_AUTH_STORE"):
        return Path(os.path.realpath(Path(named).expanduser()))
    return SYSTEM_STORE if SYSTEM_HOME.exists() else user_store()


def secret_file(folder: Path) -> Path:
    """By default beside the store and not in it, so that a copy of the store reveals nothing."""
    if named := os.environ.get(SECRET_VARIABLE):
        return Path(named)
    if (credentials := os.environ.get("CREDENTIALS_DIRECTORY")) and Path(credentials, CREDENTIAL).exists():
        return Path(credentials, CREDENTIAL)
    return folder.parent / f"{folder.name}.secret"
