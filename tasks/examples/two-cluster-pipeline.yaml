apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: two-cluster-pipeline
spec:
  description: Runs a test on a hub from OpenShift CI and a spoke from ROSA.
  params:
    - name: catalog-url
      description: Your fork of cluster-steps, in which you have run make publish.
    - name: catalog-revision
      default: main
      description: Its branch, tag or commit.
    - name: SNAPSHOT
      default: "{}"
      description: What Konflux asks to have tested.
    - name: ocp-version
      default: "4.20"
      description: The OpenShift version.
    - name: cluster-profile
      default: aws-konflux-prod
      description: The cluster profile that your tenant may use.
    - name: cloud-secret
      default: konflux-test-infra
      description: The Secret with the ROSA credentials.
    - name: cloud-key
      default: cloud-credentials
      description: Their key in that Secret.
    - name: node-count
      default: "3"
      description: The number of nodes in each cluster.
    - name: hold
      default: 15m
      description: How long the clusters of a failed run are kept for debugging.
    - name: hub-artifacts
      default: ""
      description: The OCI artifact for the hub's state after a failure.
    - name: spoke-artifacts
      default: ""
      description: The same for the spoke.
  results:
    - {name: hub-job, value: $(tasks.hub.results.prowJobUrl)}
    - {name: hub-version, value: $(tasks.hub.results.observedVersion)}
    - {name: hub-console, value: $(tasks.hub.results.consoleUrl)}
    - {name: spoke-api, value: $(tasks.spoke.results.api-url)}
  tasks:
    - name: hub
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/provision-ephemeral-cluster/0.1/provision-ephemeral-cluster.yaml}
      params:
        - {name: ownerName, value: $(context.pipelineRun.name)}
        - {name: ownerUid, value: $(context.pipelineRun.uid)}
        - {name: workflow, value: hypershift-hostedcluster-workflow}
        - {name: clusterProfile, value: $(params.cluster-profile)}
        - {name: ocpVersion, value: $(params.ocp-version)}
        - {name: channel, value: stable}
        - {name: nodeType, value: m5.2xlarge}
        - {name: nodeCount, value: $(params.node-count)}
        - {name: waitForOperators, value: "true"}
    - name: name
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/rosa/hosted-cp/rosa-hcp-metadata/0.1/rosa-hcp-metadata.yaml}
    - name: spoke
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/rosa/hosted-cp/rosa-hcp-provision/0.3/rosa-hcp-provision.yaml}
      params:
        - {name: cluster-name, value: $(tasks.name.results.cluster-name)}
        - {name: konflux-test-infra-secret, value: $(params.cloud-secret)}
        - {name: cloud-credential-key, value: $(params.cloud-key)}
        - {name: ocp-version, value: $(params.ocp-version)}
        - {name: machine-type, value: m5.2xlarge}
        - {name: omit-password, value: "true"}
        - {name: replicas, value: $(params.node-count)}
    - name: secrets
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/copy-secrets-to-ephemeral-cluster/0.1/copy-secrets-to-ephemeral-cluster.yaml}
      params:
        - {name: clusterCredentialsSecretRef, value: $(tasks.hub.results.secretRef)}
        - {name: namespace, value: tests}
        - {name: labelSelector, value: copy-to-hub=true}
    - name: test
      runAfter: [secrets]
      params:
        - {name: hub, value: $(tasks.hub.results.secretRef)}
        - {name: spoke, value: $(tasks.spoke.results.secretRef)}
        - {name: nodes, value: $(params.node-count)}
      taskSpec:
        params:
          - name: hub
          - name: spoke
          - name: nodes
        steps:
          - name: hub-context
            ref:
              resolver: git
              params:
                - {name: url, value: $(params.catalog-url)}
                - {name: revision, value: $(params.catalog-revision)}
                - {name: pathInRepo, value: tasks/stepactions/export-secret/0.1/export-secret.yaml}
            params:
              - {name: secretRef, value: $(params.hub)}
              - {name: out, value: /workspace/kubeconfig}
              - {name: contextName, value: hub}
              - {name: merge, value: "true"}
          - name: spoke-context
            ref:
              resolver: git
              params:
                - {name: url, value: $(params.catalog-url)}
                - {name: revision, value: $(params.catalog-revision)}
                - {name: pathInRepo, value: tasks/stepactions/export-secret/0.1/export-secret.yaml}
            params:
              - {name: secretRef, value: $(params.spoke)}
              - {name: out, value: /workspace/kubeconfig}
              - {name: contextName, value: spoke}
              - {name: merge, value: "true"}
          # Your tests go here. The kubeconfig has mode 0600, so they must run as the same user.
          - name: test-hub
            image: registry.invalid/cluster-steps:unpublished
            command: [wait-operators]
            args:
              - --kubeconfig=/workspace/kubeconfig
              - --context=hub
              - --min-nodes=$(params.nodes)
              - --stable-for=0
              - --timeout=30s
          - name: test-spoke
            image: registry.invalid/cluster-steps:unpublished
            command: [wait-operators]
            args:
              - --kubeconfig=/workspace/kubeconfig
              - --context=spoke
              - --min-nodes=$(params.nodes)
              - --stable-for=0
              - --timeout=30s
  finally:
    - name: release-hub
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/deprovision-ephemeral-cluster/0.1/deprovision-ephemeral-cluster.yaml}
      params:
        - {name: pipelineAggregateStatus, value: $(tasks.status)}
        - {name: hold, value: $(params.hold)}
        - {name: ociContainer, value: $(params.hub-artifacts)}
    - name: delete-spoke
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/rosa/hosted-cp/rosa-hcp-deprovision/0.3/rosa-hcp-deprovision.yaml}
      params:
        - {name: cluster-name, value: $(tasks.name.results.cluster-name)}
        - {name: konflux-test-infra-secret, value: $(params.cloud-secret)}
        - {name: cloud-credential-key, value: $(params.cloud-key)}
        - {name: pipeline-aggregate-status, value: $(tasks.status)}
        - {name: hold, value: $(params.hold)}
        - {name: oci-container, value: $(params.spoke-artifacts)}
