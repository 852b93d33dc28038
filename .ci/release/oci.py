"""Writes and reads an OCI image layout: blobs named by their digests, and an index.json of tags."""

import hashlib
import json
import tarfile
from pathlib import Path
from typing import Any

import archives

INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"
TAG_ANNOTATION = "org.opencontainers.image.ref.name"

Json = dict[str, Any]


def digest_of(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def blob_path(digest: str) -> str:
    return "blobs/" + digest.replace(":", "/")


def encode(document: Json) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


class Layout:
    """Each `add` method returns the descriptor by which other documents refer to what it added."""

    def __init__(self) -> None:
        self.files: dict[str, archives.Source] = {}
        self.tags: list[Json] = []

    def add_blob(self, media_type: str, content: bytes) -> Json:
        digest = digest_of(content)
        self.files[blob_path(digest)] = content
        return {"mediaType": media_type, "digest": digest, "size": len(content)}

    def add_image(self, layer_tar: bytes, config: Json, layer_annotations: dict[str, str] | None = None) -> Json:
        layer = self.add_blob(LAYER, archives.gzip(layer_tar))
        if layer_annotations:
            layer["annotations"] = layer_annotations
        rootfs = {"type": "layers", "diff_ids": [digest_of(layer_tar)]}
        config_blob = self.add_blob(CONFIG, encode(config | {"rootfs": rootfs}))
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": config_blob, "layers": [layer]}
        return self.add_blob(MANIFEST, encode(manifest))

    def add_index(self, images: list[Json]) -> Json:
        return self.add_blob(INDEX, encode({"schemaVersion": 2, "mediaType": INDEX, "manifests": images}))

    def tag(self, descriptor: Json, tag: str) -> None:
        self.tags.append(descriptor | {"annotations": {TAG_ANNOTATION: tag}})

    def download_size(self, image: Json) -> int:
        manifest = self.files[blob_path(image["digest"])]
        assert isinstance(manifest, bytes)
        document = json.loads(manifest)
        return sum(blob["size"] for blob in [image, document["config"], *document["layers"]])

    def save(self, archive: Path) -> None:
        files = dict(self.files)
        files["oci-layout"] = encode({"imageLayoutVersion": "1.0.0"})
        files["index.json"] = encode({"schemaVersion": 2, "mediaType": INDEX, "manifests": self.tags})
        archive.write_bytes(archives.tar(files, time=0))


def read_json(archive: Path, name: str) -> Json:
    with tarfile.open(archive) as layout:
        file = layout.extractfile(name)
        assert file is not None
        document: Json = json.load(file)
        return document
