#!/bin/bash
# `make demo`: the claim of a recorded Konflux run, from params to release.
# shellcheck source=tests/demo/show.sh
. "$(dirname "$0")/show.sh"

show "render-claim --name demo --workflow hypershift-hostedcluster-workflow --cluster-profile aws-konflux-prod \\
    --ocp-version 4.22 --node-type m5.2xlarge --node-count 3 --env 'HOSTED_MANAGEMENT_CLUSTER: hosted-mgmt2' \\
  | create-claim | wait-ready --timeout 1h | export-secret --key kubeconfig --out demo.kubeconfig"
show "wait-operators --kubeconfig demo.kubeconfig --stable-for 2s"
show "kubectl --kubeconfig demo.kubeconfig get nodes"
show "release-claim demo >/dev/null"
