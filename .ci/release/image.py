"""Packs what .ci/compile staged into target/image.tar: one index, with an image for each architecture."""

from dataclasses import dataclass
from datetime import UTC, datetime

import archives
import oci
from project import IMAGE_ARCHIVE, NAME, STAGE, Project, ReleaseError, UsageError

BUDGET_BYTES = 10_000_000


@dataclass(frozen=True)
class Image:
    tag: str
    index_digest: str
    digests_by_arch: dict[str, str]


def write(project: Project, arches: list[str]) -> Image:
    IMAGE_ARCHIVE.unlink(missing_ok=True)
    layout = oci.Layout()
    images = []
    for arch in sorted(set(arches)):
        root = STAGE / arch / "root"
        if not root.is_dir():
            raise UsageError(f"{root} is missing; `make image` compiles it")
        platform = {"os": "linux", "architecture": arch}
        layer = archives.tar(archives.entries_under(root), project.commit_time)
        image = layout.add_image(layer, platform | settings(project))
        size = layout.download_size(image)
        if size > BUDGET_BYTES:
            raise ReleaseError(f"linux/{arch} takes {size} bytes compressed, over the budget of {BUDGET_BYTES}")
        print(f"linux/{arch}: {size} bytes compressed, of a budget of {BUDGET_BYTES}")
        images.append(image | {"platform": platform})
    layout.tag(layout.add_index(images), project.version)
    layout.save(IMAGE_ARCHIVE)
    return read()


def settings(project: Project) -> oci.Json:
    """The Containerfile says the same for `podman build`."""
    return {
        "created": datetime.fromtimestamp(project.commit_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "config": {
            "User": "65532:65532",
            "Env": ["PATH=/usr/local/bin", "SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt"],
            "Cmd": [NAME],
            "Labels": {
                "org.opencontainers.image.title": NAME,
                "org.opencontainers.image.description": project.description,
                "org.opencontainers.image.licenses": project.license,
                "org.opencontainers.image.version": project.version,
                "org.opencontainers.image.revision": project.revision,
            },
        },
    }


def read() -> Image:
    if not IMAGE_ARCHIVE.is_file():
        raise UsageError(f"{IMAGE_ARCHIVE} is missing; `make image` writes it")
    [tagged] = oci.read_json(IMAGE_ARCHIVE, "index.json")["manifests"]
    index = oci.read_json(IMAGE_ARCHIVE, oci.blob_path(tagged["digest"]))
    return Image(
        tag=tagged["annotations"][oci.TAG_ANNOTATION],
        index_digest=tagged["digest"],
        digests_by_arch={image["platform"]["architecture"]: image["digest"] for image in index["manifests"]},
    )
