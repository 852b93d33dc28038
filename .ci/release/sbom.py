"""A software bill of materials (SBOM) in the CycloneDX format, for one architecture's image.

Cargo.lock also names what only tests, build scripts, macros and other systems use. The list here is the one that
.ci/compile had Cargo make for the program itself.
"""

import tomllib
from pathlib import Path
from urllib.parse import quote

from oci import Json
from project import NAME, STAGE, Project


def describe(project: Project, arch: str, digest: str) -> Json:
    image = {
        "type": "container",
        "name": NAME,
        "version": project.version,
        "purl": f"pkg:oci/{NAME}@{quote(digest)}?arch={arch}",
    }
    crates = read_list(STAGE / arch / "crates.txt", "cargo")
    libraries = read_list(STAGE / arch / "libraries.txt", "generic")
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": image},
        "components": crates + libraries,
    }


def read_list(path: Path, package_type: str) -> list[Json]:
    """Each line is like `serde v1.0.0|MIT OR Apache-2.0|`, and may come more than once."""
    packages = tomllib.loads(Path("Cargo.lock").read_text(encoding="utf-8"))["package"]
    checksums = {(package["name"], package["version"]): package.get("checksum") for package in packages}
    components = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        package, licence, _ = line.rsplit("|", 2)
        name, version = package.split()[:2]
        version = version.removeprefix("v")
        purl = f"pkg:{package_type}/{name}@{quote(version)}"
        component: Json = {"type": "library", "bom-ref": purl, "name": name, "version": version, "purl": purl}
        if licence:
            # Older crates write a choice of licences with a slash.
            choices = [choice.strip() for choice in licence.split("/")]
            component["licenses"] = [{"expression": " OR ".join(choices)}]
        if checksum := checksums.get((name, version)):
            component["hashes"] = [{"alg": "SHA-256", "content": checksum}]
        components[purl] = component
    return [components[purl] for purl in sorted(components)]
