"""The archives that people download, and their checksums."""

import hashlib
from pathlib import Path

import archives
from project import DIST, NAME, STAGE, Project


def write_commands(project: Project, arch: str) -> None:
    """The image's own program, with a link to it for each command."""
    name = f"{NAME}-{project.version}-linux-{arch}"
    entries = archives.entries_under(STAGE / arch / "root/usr/local/bin", prefix=f"{name}/")
    entries[f"{name}/LICENSE"] = Path("LICENSE")
    write_archive(project, name, entries)


def write_examples(project: Project) -> None:
    entries = archives.entries_under(DIST / "examples", prefix="examples/")
    write_archive(project, f"{NAME}-{project.version}-examples", entries)


def write_archive(project: Project, name: str, entries: dict[str, archives.Source]) -> None:
    (DIST / f"{name}.tar.gz").write_bytes(archives.gzip(archives.tar(entries, project.commit_time)))


def write_checksums() -> Path:
    files = sorted(path for path in DIST.iterdir() if path.is_file())
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in files]
    checksums = DIST / "SHA256SUMS"
    checksums.write_text("".join(lines), encoding="utf-8")
    return checksums
