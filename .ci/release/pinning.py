"""Replaces our own image in the files under tasks/, and no other."""

import re
from pathlib import Path

from project import TASKS, UsageError

PLACEHOLDER = "registry.invalid/cluster-steps:unpublished"
# It runs one of our commands and nothing else, so its image is ours, wherever an earlier publish put that.
WITNESS = TASKS / "stepactions/cluster-name/0.1/cluster-name.yaml"


def read_text(path: Path) -> str:
    """Keeps the line endings."""
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8; save it as that") from None


def our_images() -> set[str]:
    match = re.search(r"""^ +image: +["']?([^\s"']+)""", read_text(WITNESS), re.MULTILINE)
    if match is None:
        raise UsageError(f"{WITNESS} has no image line, by which to tell our image from yours; restore the file")
    return {PLACEHOLDER, match[1]}


def pin(text: str, ours: set[str], pinned: str) -> str:
    """Works on whole references, so that one which only starts like ours stays."""
    return re.sub(r"[\w.:/@-]+", lambda word: pinned if word[0] in ours else word[0], text)


def pin_in_place(pinned: str) -> None:
    ours = our_images()
    # The witness goes last, so that a run that was cut short can be repeated.
    for path in sorted(TASKS.rglob("*.yaml"), key=lambda path: path == WITNESS):
        before = read_text(path)
        after = pin(before, ours, pinned)
        if after != before:
            path.write_bytes(after.encode())
