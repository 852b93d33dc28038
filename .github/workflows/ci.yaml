name: CI

on:
  push:
    branches: [main]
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
          kubectl wait -n tekton-pipelines deployment --all --for condition=Available --timeout 5m
      - name: Load the image
        run: |
          make image
          buildah push "$TEKTON_TEST_IMAGE" "docker-archive:target/kind.tar:$TEKTON_TEST_IMAGE"
          kind load image-archive target/kind.tar
      - name: Run the example Pipelines
        run: |
          gateway=$(docker inspect -f '{{.NetworkSettings.Networks.kind.Gateway}}' kind-control-plane)
          TEKTON_TEST_HOST=$gateway make test-tekton
