"""Opens Inspect's `.eval` logs, which are zip archives compressed with Zstandard."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gate.support.errors import Refusal
from gate.support.files import check_size, decode_results, parse_json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError)


def read_header(path: Path) -> dict[str, Any]:
    """Return the log without its samples. One that was never finished has only its start."""
    with _opened(path) as archive:
        members = _members(archive)
        found = members.get("header.json") or members.get("_journal/start.json")
        if found is None:
            raise Refusal(f"{path} is a zip archive, but not an Inspect log. Give a .eval file.")
        header = dict(_read_member(archive, found))
        if "reductions.json" in members and header["eval"]["config"].get("epochs_reducer"):
            header["reductions"] = _read_member(archive, members["reductions.json"])
        return header


def read_samples(path: Path) -> Iterator[Any]:
    """Yield the samples one at a time, since each may be long, and None for a damaged one."""
    with _opened(path) as archive:
        for name, member in _members(archive).items():
            if name.startswith("samples/") and member.file_size:
                try:
                    yield _read_member(archive, member)
                except (Refusal, *_DAMAGE):
                    yield None


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        check_size(path.stat().st_size, path)
        with zipfile.ZipFile(path) as archive:
            unpacked_size = sum(member.file_size for member in _members(archive).values())
            check_size(unpacked_size, f"{path}, once unpacked,")
            yield archive
    except _DAMAGE as error:
        raise Refusal(f"{path} is damaged ({error}). Run the suite again.") from error


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Return the members by name. Of a sample that was tried again, the later one counts."""
    return {member.filename: member for member in archive.infolist()}


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    """Parse a member, unpacking no more than the size that the archive states."""
    if member.compress_type not in _METHODS:
        raise zipfile.BadZipFile(f"unknown compression method {member.compress_type}")
    with archive.open(member) as stream:
        data = stream.read(member.file_size)
    name = f"{member.filename} in {archive.filename}"
    return parse_json(decode_results(data, name), name)
