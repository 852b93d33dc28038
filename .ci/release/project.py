"""What a release needs to know about the checkout, and the two ways in which it can fail."""

import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

NAME = "cluster-steps"
TASKS = Path("tasks")
STAGE = Path("target/stage")
IMAGE_ARCHIVE = Path("target/image.tar")
DIST = Path("target/dist")


class UsageError(Exception):
    """The command line or a file must change before the release can work."""


class ReleaseError(Exception):
    """A step failed."""


@dataclass(frozen=True)
class Project:
    version: str
    description: str
    license: str
    revision: str
    # Stands in for the clock everywhere, so that one commit always gives the same bytes.
    commit_time: int


def load_project() -> Project:
    manifest = tomllib.loads(Path("Cargo.toml").read_text(encoding="utf-8"))
    revision = git("rev-parse", "HEAD") or "unknown"
    # `make publish` changes tasks/, which is no part of the image.
    if git("status", "--porcelain", "--untracked-files=no", "--", ".", ":!tasks"):
        revision += "-dirty"
    return Project(
        version=manifest["workspace"]["package"]["version"],
        description=manifest["package"]["description"],
        license=manifest["workspace"]["package"]["license"],
        revision=revision,
        commit_time=int(git("log", "-1", "--no-show-signature", "--format=%ct") or 0),
    )


def git(*args: str) -> str | None:
    """Returns None for sources that are not a git checkout."""
    if not Path(".git").exists():
        return None
    return run("git", *args).decode().strip()


def run(program: str, *args: str, stdin: bytes = b"") -> bytes:
    """Returns the program's output. Its log is shown only if it fails."""
    try:
        ended = subprocess.run([program, *args], input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise UsageError(f"{program} is not installed, or not on the PATH") from None
    if ended.returncode != 0:
        raise ReleaseError(f"{program} {args[0]} failed:\n{ended.stderr.decode(errors='replace').strip()}")
    return ended.stdout
