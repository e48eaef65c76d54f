"""Getting the public data sets from their publishers or from a folder, and checking that they are the right ones."""

import hashlib
import json
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.request import urlopen

import numpy as np
from tqdm import tqdm

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import read_recording
from edge_auth_train.evaluation.protocol import public_protocols, read_protocol

_PHYSIONET = "https://physionet.org"
_TIMEOUT_S = 60
_UNUSED = "records500"  # PTB-XL's other copy of every record, and most of its size


@dataclass(frozen=True)
class DataSet:
    """A copy is checked by its samples and not by its bytes, so that one with fewer leads or other line ends passes."""

    name: str
    url: str  # of an archive, or of a figshare article that lists archives
    marker: str  # lies in the set's top folder
    records: str  # a pattern for them
    least_records: int
    digest: str  # of the recordings that the protocols use, or else of the first hundred
    labels: str | None = None  # the URL of a REFERENCE.csv that replaces the archive's


DATA_SETS = (
    DataSet(
        "heartprint",
        "https://api.figshare.com/v2/articles/20105354",
        "Session-1",
        "Session-*/*/*.txt",
        1097,
        "5bad9b976a2fd300",
    ),
    DataSet(
        "ecg-id", f"{_PHYSIONET}/content/ecgiddb/get-zip/1.0.0/", "Person_01", "Person_*/*.hea", 152, "c237f7b5f64ac5cc"
    ),
    DataSet(
        "cinc2017",
        f"{_PHYSIONET}/files/challenge-2017/1.0.0/training2017.zip",
        "A00001.hea",
        "A*.hea",
        8528,
        "89a1ad76e174d9b5",
        labels=f"{_PHYSIONET}/files/challenge-2017/1.0.0/REFERENCE-v3.csv",
    ),
    DataSet(
        "ptb-xl",
        f"{_PHYSIONET}/content/ptb-xl/get-zip/1.0.3/",
        "ptbxl_database.csv",
        "records100/*/*.hea",
        21_346,
        "fa21591464df57f1",
    ),
    DataSet("nstdb", f"{_PHYSIONET}/content/nstdb/get-zip/1.0.0/", "ma.hea", "[bem][wma].hea", 3, "6021e09831955c4f"),
    DataSet("ludb", f"{_PHYSIONET}/content/ludb/get-zip/1.0.1/", "1.hea", "*.hea", 200, "2f104dbd3ac97b2d"),
)


def fetch(data_set: DataSet, data: Path, source: Path | None = None) -> bool:
    """Put the set in `data`, and return whether it was missing. It appears whole and checked, or not at all.

    `source` holds it as NAME.zip, NAME.tar.xz or the folder NAME. Without one, it comes from the publisher.
    """
    target = data / data_set.name
    if target.exists():
        _check(data_set, data, f"Move {target} away, and fetch it again.")
        return False
    with tempfile.TemporaryDirectory(dir=data, prefix=".fetching-") as scratch:
        work = Path(scratch)
        origin = _in_folder(data_set, source) if source else None
        if origin and origin.is_dir():
            shutil.copytree(
                origin, work / "unpacked", ignore=shutil.ignore_patterns(_UNUSED), copy_function=shutil.copyfile
            )
        else:
            for archive in [origin] if origin else _download_archives(data_set, work):
                _unpack(archive, work / "unpacked", data_set.name)
        top = min((work / "unpacked").rglob(data_set.marker), key=lambda path: len(path.parts), default=None)
        if top is None:
            raise FileError(f"{origin or data_set.url} is not {data_set.name}: it has no {data_set.marker}. Check it.")
        top.parent.rename(work / data_set.name)
        if data_set.labels and not source:
            _download(data_set.labels, work / data_set.name / "REFERENCE.csv")
        _check(data_set, work, f"Get {origin or data_set.url} again.")
        (work / data_set.name).rename(target)
    return True


def digest(data_set: DataSet, data: Path) -> str:
    folder, samples = data / data_set.name, hashlib.sha256()
    used = {cut.path for name in public_protocols() for cut in read_protocol(Path(name), data).cuts}
    for path in sorted(path for path in used if folder in path.parents) or sorted(folder.glob(data_set.records))[:100]:
        samples.update(np.rint(1000 * read_recording(path).samples).astype("<f8").tobytes())
    return samples.hexdigest()[:16]


def _check(data_set: DataSet, data: Path, step: str) -> None:
    found = sum(1 for _ in (data / data_set.name).glob(data_set.records))
    if found < data_set.least_records:
        raise FileError(f"This {data_set.name} has {found} of at least {data_set.least_records} recordings. {step}")
    if digest(data_set, data) != data_set.digest:
        raise FileError(f"This {data_set.name} holds other samples than the published figures came from. {step}")


def _in_folder(data_set: DataSet, source: Path) -> Path:
    for suffix in ("", ".zip", ".tar.xz", ".tar.gz"):
        if (path := source / f"{data_set.name}{suffix}").exists():
            return path
    raise FileError(
        f"{source} has no {data_set.name}, as a folder, .zip or .tar.xz. Add it, or name the sets that it has."
    )


def _download_archives(data_set: DataSet, work: Path) -> list[Path]:
    first = _download(data_set.url, work / "download")
    if "/v2/articles/" not in data_set.url:
        return [first]
    try:
        urls = [
            file["download_url"] for file in json.loads(first.read_bytes())["files"] if file["name"].endswith(".zip")
        ]
    except (ValueError, LookupError, TypeError):
        urls = []
    if not urls or not all(url.startswith(("https://", "http://")) for url in urls):
        raise FileError(f"{data_set.url} lists no .zip archive. Unpack {data_set.name} yourself, and give --from.")
    return [_download(url, work / f"download-{index}") for index, url in enumerate(urls)]


def _download(url: str, path: Path) -> Path:
    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response, path.open("wb") as file:
            with tqdm.wrapattr(file, "write", total=response.length, desc=url, leave=False) as shown:
                shutil.copyfileobj(response, shown)
            if response.length:
                raise HTTPException("the download was cut short")
    except (OSError, HTTPException) as error:
        raise FileError(f"Cannot fetch {url}: {error}. Try again, or download it yourself and give --from.") from error
    return path


def _unpack(archive: Path, folder: Path, name: str) -> None:
    """Plain files only, and none outside the folder."""
    try:
        for member, content in _members(archive):
            if not (member.is_absolute() or {"..", _UNUSED} & set(member.parts)):
                (folder / member).parent.mkdir(parents=True, exist_ok=True)
                with (folder / member).open("wb") as file:
                    shutil.copyfileobj(content, file)
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise FileError(f"The archive of {name} is damaged, or is neither zip nor tar. Get it again.") from error


def _members(archive: Path) -> Iterator[tuple[PurePosixPath, IO[bytes]]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from (
                (PurePosixPath(info.filename), zipped.open(info)) for info in zipped.infolist() if not info.is_dir()
            )
        return
    with tarfile.open(archive) as tarred:
        for info in tarred:
            if info.isfile() and (content := tarred.extractfile(info)):
                yield PurePosixPath(info.name), content
