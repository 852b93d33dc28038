name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      # As root, since the image's steps run under a UID outside the runner's own range.
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run

  tekton:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      TEKTON_TEST_KUBECONFIG: /tmp/kind.kubeconfig
      TEKTON_TEST_IMAGE: localhost/cluster-steps:dev
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Start kind with Tekton
        run: |
          export KUBECONFIG=$TEKTON_TEST_KUBECONFIG
          kind create cluster --wait 5m
          kubectl apply -f https://infra.tekton.dev/tekton-releases/pipeline/previous/v1.15.0/release.yaml
          for namespace in tekton-pipelines tekton-pipelines-resolvers; do
            kubectl wait -n "$namespace" deployment --all --for condition=Available --timeout 5m
          done
      - name: Load the image
        run: |
          make load-image
          podman save --output target/kind.tar "$TEKTON_TEST_IMAGE"
          kind load image-archive target/kind.tar
      - name: Run the example Pipelines
        run: |
          gateway=$(docker inspect -f '{{.NetworkSettings.Networks.kind.Gateway}}' kind-control-plane)
          TEKTON_TEST_HOST=$gateway make test-tekton

  # Needs the repository secrets COSIGN_PRIVATE_KEY and COSIGN_PASSWORD; see docs/releasing.md.
  release:
    if: github.ref_type == 'tag'
    needs: [checks, tekton]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag and the key
        env:
          HAS_KEY: ${{ secrets.COSIGN_PRIVATE_KEY != '' }}
        run: |
          if ! grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml; then
            echo "::error::The tag $GITHUB_REF_NAME is not the version in Cargo.toml"
            exit 1
          fi
          if [ "$HAS_KEY" != true ]; then
            echo "::error::The secret COSIGN_PRIVATE_KEY is not set"
            exit 1
          fi
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # Before any credential is at hand, since compiling runs the dependencies' build scripts.
      - name: Build both architectures, and run the arm64 program
        run: |
          sudo apt-get update -qq
          make test-arm64
      - name: Push and sign
        env:
          COSIGN_KEY: env://COSIGN_PRIVATE_KEY
          COSIGN_PRIVATE_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          make release "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
      - name: Attach the files to a GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mapfile -t files < <(find target/dist -maxdepth 1 -type f)
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "Image: \`$(cat target/dist/image.txt)\`" "${files[@]}"
