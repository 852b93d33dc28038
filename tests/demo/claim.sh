#!/bin/bash
# `make demo`: the claim of a recorded Konflux run, held for one command.
# shellcheck source=tests/demo/show.sh
. "$(dirname "$0")/show.sh"

show "cluster-steps run claim --name demo --workflow hypershift-hostedcluster-workflow --cluster-profile aws-konflux-prod \\
    --ocp-version 4.22 --node-type m5.2xlarge --node-count 3 --wait-for-operators --stable-for 2s \\
    -- kubectl get nodes"
