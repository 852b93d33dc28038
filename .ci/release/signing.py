"""Signs with cosign and the user's key."""

import getpass
import os
import shlex
import sys
from pathlib import Path

from project import ReleaseError, UsageError, run

# Keeps cosign from Sigstore's public services, and has it store signatures as every version of it can read them.
PRIVATE = ["--yes", "--tlog-upload=false", "--use-signing-config=false", "--new-bundle-format=false"]


class Signer:
    def __init__(self, key: str) -> None:
        """`key` is a file, or a URI such as `env://NAME` or `awskms://…`."""
        self.key = key if "://" in key else os.path.expanduser(key)
        if "://" not in key and not Path(self.key).is_file():
            raise UsageError(
                f"there is no signing key at {key!r}; name yours with COSIGN_KEY=FILE, or make one with `make key`"
            )
        is_encrypted = "://" not in key or key.startswith("env://")
        self.needs_password = is_encrypted and "COSIGN_PASSWORD" not in os.environ
        if self.needs_password and not sys.stdin.isatty():
            raise UsageError("there is no terminal on which to ask for the key's password; set COSIGN_PASSWORD")

    def unlock(self) -> bytes:
        """Returns the public key. It asks for the password once, where cosign would for each signature."""
        if self.needs_password:
            os.environ["COSIGN_PASSWORD"] = getpass.getpass(f"Password for {self.key}: ")
        try:
            return run("cosign", "public-key", "--key", self.key)
        except ReleaseError as error:
            raise UsageError(f"cannot use the signing key; check COSIGN_KEY and its password. {error}") from None

    def sign(self, references: list[str]) -> None:
        run("cosign", "sign", "--key", self.key, *PRIVATE, *registry_flags(), "--recursive", *references)

    def attach_sbom(self, reference: str, sbom: Path) -> None:
        predicate = ["--replace", "--type", "cyclonedx", "--predicate", str(sbom)]
        run("cosign", "attest", "--key", self.key, *PRIVATE, *registry_flags(), *predicate, reference)

    def sign_file(self, path: Path) -> None:
        run("cosign", "sign-blob", "--key", self.key, *PRIVATE, "--output-signature", f"{path}.sig", str(path))


def registry_flags() -> list[str]:
    return shlex.split(os.environ.get("COSIGN_FLAGS", ""))
