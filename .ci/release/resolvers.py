"""Turns references to a fork of this repository into references to bundles.

It edits the text and not parsed YAML, so that the examples keep their comments and layout.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from project import UsageError

GIT_REFERENCE = re.compile(
    r"""^(?P<indent>[ ]+) resolver:[ ]git \n
         (?P=indent) params: \n
         (?: (?P=indent) [ -] .* \n )+""",
    re.MULTILINE | re.VERBOSE,
)
PATH_IN_REPO = re.compile(r"""pathInRepo,?\s+value: ["']?(tasks/[\w./-]+)""")

# The params that name the fork, each with the comment above it and the fields below it.
FORK_PARAM = re.compile(
    r"""^(?: [ ]* \# .* \n )*
         (?P<indent>[ ]+) -[ ] \{? name:[ ]catalog-(?:url|revision) (?:,.*|\})? \n
         (?: (?P=indent) [ ] .* \n )*""",
    re.MULTILINE | re.VERBOSE,
)
EMPTY_PARAMS = re.compile(r"^(?P<indent> *)params:\n(?!(?P=indent)[ -]| *#)", re.MULTILINE)


@dataclass(frozen=True)
class Bundle:
    """The three params of Tekton's bundles resolver."""

    reference: str
    name: str
    kind: str


def use_bundles(path: Path, text: str, bundles: dict[Path, Bundle]) -> str:
    """`bundles` is keyed by the path of the file in each. References to other repositories stay."""

    def replace(reference: re.Match[str]) -> str:
        target = PATH_IN_REPO.search(reference[0])
        if target is None or Path(target[1]) not in bundles:
            return reference[0]
        bundle = bundles[Path(target[1])]
        lines = [
            "resolver: bundles",
            "params:",
            f'  - {{name: bundle, value: "{bundle.reference}"}}',
            f"  - {{name: name, value: {bundle.name}}}",
            f"  - {{name: kind, value: {bundle.kind}}}",
        ]
        return "".join(f"{reference['indent']}{line}\n" for line in lines)

    text = GIT_REFERENCE.sub(replace, text)
    text = FORK_PARAM.sub("", text)
    text = EMPTY_PARAMS.sub("", text)
    if re.search(r"\$\(params\.catalog-(url|revision)\)", text):
        raise UsageError(
            f"{path} uses catalog-url or catalog-revision other than to fetch a Task or StepAction under tasks/; "
            "write the reference as tasks/examples/claim-pipeline.yaml does"
        )
    return text
