import tempfile
from pathlib import Path

from edge_auth.rotation.exporting import export
from edge_auth_tools.keys.rotation import rotate
from tests.edge.store.support import RECOVERY


def make_rotation(source, target=None, key=RECOVERY, **options):
    """Export `source` and rotate the export, for `target` if given. Returns the bundle's path."""
    folder = Path(tempfile.mkdtemp(dir=source.folder.parent))
    export(source, folder / "export")
    rotate(folder / "export", key, folder / "rotation", device=target and target.device_key.public, **options)
    return folder / "rotation"
