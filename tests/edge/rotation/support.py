import tempfile
from pathlib import Path

from edge_auth.rotation.exporting import export
from edge_auth_tools.keys.rotation import rotate
from tests.edge.store.support import RECOVERY


def make_rotation(source, target=None, key=RECOVERY, **options):
    """Export `source` and rotate the export, for `target` if given. Returns the update's path."""
    folder = Path(tempfile.mkdtemp(dir=source.store.folder.parent))
    export(source, folder / "export")
    rotate(folder / "export", key, folder / "rotation", device=target and target.store.device_key.public, **options)
    return folder / "rotation"
