"""Tar files whose bytes depend on their content alone, and not on owners, clocks or the order of a folder."""

import io
import tarfile
from pathlib import Path

from project import run

# A file's content, or the file, folder or link to copy.
Source = bytes | Path


def entries_under(folder: Path, prefix: str = "") -> dict[str, Source]:
    return {prefix + path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}


def tar(entries: dict[str, Source], time: int) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name in sorted(entries):
            header, content = describe(name, entries[name])
            header.mtime = time
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return buffer.getvalue()


def describe(name: str, source: Source) -> tuple[tarfile.TarInfo, bytes]:
    header = tarfile.TarInfo(name)
    header.mode = 0o644
    if isinstance(source, bytes):
        return header, source
    if source.is_symlink():
        header.type = tarfile.SYMTYPE
        header.linkname = str(source.readlink())
        header.mode = 0o777
        return header, b""
    if source.is_dir():
        header.type = tarfile.DIRTYPE
        header.mode = 0o755
        return header, b""
    if source.stat().st_mode & 0o100:
        header.mode = 0o755
    return header, source.read_bytes()


def gzip(content: bytes) -> bytes:
    # Python's own gzip gives other bytes where it is built on another zlib.
    return run("gzip", "--no-name", "--best", stdin=content)
