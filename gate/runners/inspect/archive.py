"""Opens Inspect's `.eval` logs, which are zip archives compressed with Zstandard."""

import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gate.support.errors import Refusal
from gate.support.files import check_size, decode, parse_json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError)


def read_members(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the log's header, then its samples one at a time, since each may be long."""
    try:
        check_size(path.stat().st_size, path)
        with zipfile.ZipFile(path) as archive:
            # A sample that was tried again is in the archive twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
            unpacked_size = sum(member.file_size for member in members.values())
            check_size(unpacked_size, f"{path}, once unpacked,")
            header = members.get("header.json") or members.get("_journal/start.json")
            if header is None:
                raise Refusal(
                    f"{path} is a zip archive, but not an Inspect log. Give a .eval file."
                )
            yield _read_member(archive, header)
            for name, member in members.items():
                if name.startswith("samples/") and member.file_size:
                    yield _read_member(archive, member)
    except _DAMAGE as error:
        raise Refusal(f"{path} is damaged ({error}). Run the suite again.") from error


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    """Parse a member, unpacking no more than the size that the archive states."""
    if member.compress_type not in _METHODS:
        raise zipfile.BadZipFile(f"unknown compression method {member.compress_type}")
    with archive.open(member) as stream:
        data = stream.read(member.file_size)
    name = f"{member.filename} in {archive.filename}"
    return parse_json(decode(data, name), name)
