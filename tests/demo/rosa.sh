#!/bin/bash
# `make demo-rosa`: a ROSA cluster with its own OIDC config and roles, from create to delete.
# shellcheck source=tests/demo/show.sh
. "$(dirname "$0")/show.sh"
cp "$CREDENTIALS" credentials.json

show "rosa-create --cluster-name kx-demo --ocp-version 4.20 --machine-type m5.2xlarge --replicas 3 \\
    --credentials credentials.json --oidc per-cluster --kubeconfig-out kx-demo.kubeconfig"
show "wait-operators --kubeconfig kx-demo.kubeconfig --stable-for 2s"
show "kubectl --kubeconfig kx-demo.kubeconfig get nodes"
show "rosa-delete --cluster-name kx-demo --credentials credentials.json --oidc per-cluster"
