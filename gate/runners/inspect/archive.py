"""Opens Inspect's `.eval` logs: zip archives whose members `zipfile` cannot decompress before Python 3.14."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import zstandard

from gate.support.errors import Refusal
from gate.support.files import check_size, decode, parse_json

_ZSTANDARD = 93
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
    struct.error,
    EOFError,
    OSError,
    RuntimeError,
)


def read_members(path: Path) -> Iterator[dict[str, Any]]:
    """The log's header, then its samples one at a time, since each may hold a long transcript."""
    try:
        check_size(path.stat().st_size, path)
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            # A sample that was tried again is in the archive twice; the later one is Inspect's answer.
            members = {member.filename: member for member in archive.infolist()}
            check_size(
                sum(member.file_size for member in members.values()), f"{path}, once unpacked,"
            )
            header = members.get("header.json") or members.get("_journal/start.json")
            if header is None:
                raise Refusal(
                    f"{path} is a zip archive, but not an Inspect log. Give a .eval file."
                )
            samples = (
                member
                for name, member in members.items()
                if name.startswith("samples/") and member.file_size
            )
            for member in (header, *samples):
                name = f"{member.filename} in {path}"
                yield parse_json(decode(_unpack(archive, file, member), name), name)
    except _DAMAGE as error:
        raise Refusal(f"{path} is damaged ({error}). Run the suite again.") from error


def _unpack(archive: zipfile.ZipFile, file: IO[bytes], member: zipfile.ZipInfo) -> bytes:
    """Never more than the size that the archive states, whatever the data expands to."""
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    if member.compress_type != _ZSTANDARD:
        raise zipfile.BadZipFile(f"unknown compression method {member.compress_type}")
    file.seek(member.header_offset + 26)
    file.seek(sum(struct.unpack("<HH", file.read(4))), 1)  # past the name and the extra field
    check_size(member.compress_size, member.filename)
    packed = file.read(member.compress_size)
    data = (
        zstandard.ZstdDecompressor()
        .stream_reader(packed, read_across_frames=True)
        .read(member.file_size)
    )
    if zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"wrong checksum for {member.filename}")
    return data
