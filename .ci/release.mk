# The targets that make, publish and release the image; see docs/releasing.md. The Makefile includes this file.

ARCHES ?= amd64 arm64
COSIGN_KEY ?= cosign.key
export IMAGE COSIGN_KEY

# Whatever shapes the image's bytes is pinned, so that a commit always gives the same digest.
compilers := rust==1.95.0 rust-src==1.95.0 ca-certificates==2026.7.22 \
	gcc_impl_linux-64==15.2.0 binutils_impl_linux-64==2.45.1 sysroot_linux-64==2.34 \
	gcc_impl_linux-aarch64==15.2.0 binutils_impl_linux-aarch64==2.45.1 sysroot_linux-aarch64==2.34
packagers := cosign==3.0.4 oras==1.2.3 gzip==1.14

HOST_ARCH := $(if $(filter aarch64,$(shell uname -m)),arm64,amd64)
PACKAGERS := .tools/packagers/.done
QEMU := .tools/qemu/usr/bin/qemu-aarch64-static
RELEASE := PATH="$(CURDIR)/.tools/packagers/bin:$$PATH" $(VENV)/python -B .ci/release

.PHONY: check-machine image load-image publish key release test-arm64

# Installed afresh, since what .ci/compile adds to the folder suits one version of Rust only.
.tools/compilers/.done $(PACKAGERS): .tools/%/.done: .ci/release.mk | check-machine $(VENV)/.done
	rm -rf $(@D)
	$(VENV)/python tests/sandbox/install_programs.py $(@D) $($*)
	@touch $@

$(QEMU):
	mkdir -p .tools/qemu
	cd .tools/qemu && apt-get download qemu-user-static && dpkg -x qemu-user-static_*.deb .

check-machine:
	@[ "$$(uname -s)" = Linux ] || { echo "error: this needs Linux; elsewhere, 'podman build .' builds the image" >&2; exit 2; }
	@python3 -c 'import ensurepip, tomllib' 2>/dev/null || { echo "error: this needs Python 3.11 or later, with venv" >&2; exit 2; }
	@for tool in $(NEEDS); do command -v $$tool >/dev/null || { echo "error: this needs $$tool" >&2; exit 2; }; done

image: check-machine $(PACKAGERS) .tools/compilers/.done ## Write the OCI archive target/image.tar, for ARCHES
	.ci/compile $(ARCHES)
	@$(RELEASE) image $(ARCHES)

load-image test-image: ARCHES = $(HOST_ARCH)
load-image test-image: NEEDS = podman
load-image: image ## Give podman this machine's image, as localhost/cluster-steps:dev
	podman tag "$$(podman pull --quiet oci-archive:target/image.tar)" localhost/cluster-steps:dev

publish: $(PACKAGERS) ## For a fork: push the image to IMAGE, and pin the Tasks to its digest
	@$(RELEASE) publish --check -- "$$IMAGE"
	@$(MAKE) --no-print-directory image
	@$(RELEASE) publish -- "$$IMAGE"

key: $(PACKAGERS) ## Make a signing key, as cosign.key and cosign.pub
	.tools/packagers/bin/cosign generate-key-pair

release: $(PACKAGERS) ## Push and sign the image and the Tekton bundles at IMAGE, and fill target/dist
	@$(RELEASE) release --check --key="$$COSIGN_KEY" -- "$$IMAGE"
	@$(MAKE) --no-print-directory image
	@$(RELEASE) release --key="$$COSIGN_KEY" -- "$$IMAGE"

test-arm64: $(TOOLS) $(QEMU) image ## The claim commands from the arm64 image, under qemu
	$(E2E) --ignored under_qemu

test test-tekton: $(PACKAGERS)
test-image: load-image
